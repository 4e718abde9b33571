"""Decodes the `plus` model's first, coarse cloud."""

import keras
import tensorflow as tf

from ssl_net.models.plus.layers import Residual, dense
from ssl_net.models.plus.viewpoint import Viewpoint, fourier_features

COARSE_POINTS, CONTEXT_WIDTH = 256, 384
_HARMONICS = 4


class CoarseDecoder(keras.Model):
    """Maps codes (B, K) and a viewpoint to points (B, 3, 256), and a context (B, 384).

    Told the viewpoint, it need not hedge between the ways that the object may be facing.
    """

    def __init__(self, features: int, precision: str, name: str) -> None:
        super().__init__(name=name)
        self.from_code = dense(features, CONTEXT_WIDTH, precision)
        self.from_viewpoint = dense(2 * _HARMONICS + 5, CONTEXT_WIDTH, precision)
        self.residuals = [Residual(CONTEXT_WIDTH, CONTEXT_WIDTH, precision) for _ in range(2)]
        self.coordinates = dense(CONTEXT_WIDTH, 3 * COARSE_POINTS, "float32")
        self.built = True

    def call(self, code: tf.Tensor, viewpoint: Viewpoint) -> tuple[tf.Tensor, tf.Tensor]:
        others = tf.stack(
            [viewpoint.elevation, viewpoint.inverse_distance, viewpoint.scale - 2], axis=1
        )
        camera = tf.concat(
            [fourier_features(viewpoint.azimuth, _HARMONICS), others, viewpoint.centre], axis=1
        )
        context = self.from_code(code) + self.from_viewpoint(camera)
        for residual in self.residuals:
            context = residual(context)
        return 0.05 * tf.reshape(self.coordinates(context), [-1, 3, COARSE_POINTS]), context
