"""The paper's point decoder, D_P."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from ssl_net.models.paper.normalized_dense import NormalizedDense

_FIRST_RADIUS = 0.25


def _sphere(shape: Sequence[int], dtype: str | None = None) -> tf.Tensor:
    """Returns random points on a sphere, as a bias (3 n,).

    Points that start in the middle of a shape stay crowded there, since chamfer distance pulls
    only a few of them out.
    """
    directions = keras.initializers.RandomNormal()((shape[0] // 3, 3), dtype)
    return tf.reshape(_FIRST_RADIUS * tf.math.l2_normalize(directions, axis=1), shape)


class PointDecoder(keras.Model):
    """Maps latents (B, K) to clouds (B, points, 3) by three dense layers. It is the paper's D_P."""

    def __init__(self, widths: Sequence[int], points: int, name: str) -> None:
        super().__init__(name=name)
        self._points = points
        self.hidden = [NormalizedDense(width) for width in widths]
        self.coordinates = keras.layers.Dense(
            3 * points,
            kernel_initializer=keras.initializers.VarianceScaling(1e-4),
            bias_initializer=_sphere,
        )

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        for layer in self.hidden:
            features = layer(features, training=training)
        return tf.reshape(self.coordinates(features), [-1, self._points, 3])
