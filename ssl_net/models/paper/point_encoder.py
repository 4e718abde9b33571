"""The paper's point encoders, E_P^1 and E_P^2."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from ssl_net.models.paper.pointwise_dense import PointwiseDense


class PointEncoder(keras.Model):
    """Maps clouds (B, n, 3) to latents (B, K), as E_P^1 or E_P^2: a PointNet with no T-net."""

    def __init__(self, widths: Sequence[int], encoded_points: int, name: str) -> None:
        super().__init__(name=name)
        self.encoded_points = encoded_points
        self.pointwise = [
            *map(PointwiseDense, widths[:-1]),
            PointwiseDense(widths[-1], pools=True),
        ]

    def call(self, clouds: tf.Tensor, training: bool = False) -> tf.Tensor:
        # Stored clouds are in farthest-point order, so their first points cover the shape evenly.
        features = clouds[:, : self.encoded_points]
        for layer in self.pointwise:
            features = layer(features, training=training)
        return features
