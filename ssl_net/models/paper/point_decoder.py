"""The paper's point decoder, D_P."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from ssl_net.models.paper.normalized_dense import NormalizedDense


class PointDecoder(keras.Model):
    """Maps latents (B, K) to clouds (B, points, 3) by three dense layers. It is the paper's D_P."""

    def __init__(self, widths: Sequence[int], points: int, name: str) -> None:
        super().__init__(name=name)
        self._points = points
        self.hidden = [NormalizedDense(width) for width in widths]
        # Starts with every point inside the shapes' box, where chamfer distance can reach it.
        self.coordinates = keras.layers.Dense(
            3 * points, kernel_initializer=keras.initializers.VarianceScaling(0.01)
        )

    def call(self, features: tf.Tensor, training: bool = False) -> tf.Tensor:
        for layer in self.hidden:
            features = layer(features, training=training)
        return tf.reshape(self.coordinates(features), [-1, self._points, 3])
