"""The `plus` model's image encoder."""

import math
from typing import NamedTuple

import keras
import tensorflow as tf

from ssl_net.models.plus.crop import CROP_SIZE
from ssl_net.models.plus.layers import Residual, convolution, dense
from ssl_net.models.plus.resnet import WIDTHS, ResNet

# How bright a black object is made, so that its outline shows against the black background.
_DARKEST = 0.25


class Encoding(NamedTuple):
    """A code (B, K) of the whole picture, ResNet's three maps, and alpha (B, 80, 80, 1)."""

    code: tf.Tensor
    maps: list[tf.Tensor]
    alpha: tf.Tensor


class Encoder(keras.Model):
    """Maps RGBA crops (B, 80, 80, 4) on black to an `Encoding`."""

    def __init__(self, features: int, pretrained: bool, precision: str, name: str) -> None:
        super().__init__(name=name)
        self._flat = math.ceil(CROP_SIZE / 32) ** 2 * WIDTHS[-1]
        self.resnet = ResNet(pretrained, precision)
        self.halve = convolution(WIDTHS[-1], WIDTHS[-1], 3, 2, precision)
        self.dense = dense(self._flat, features, precision)
        self.residual = Residual(features, features, precision)
        self.built = True

    def call(self, crops: tf.Tensor) -> Encoding:
        rgb, alpha = tf.split(crops, [3, 1], axis=3)
        maps = self.resnet(_DARKEST * alpha + (1 - _DARKEST) * rgb)
        code = self.residual(self.dense(tf.reshape(self.halve(maps[-1]), [-1, self._flat])))
        # The code's size is fixed, so that later layers need not chase the encoder as it learns.
        code = tf.cast(code, tf.float32)
        code *= tf.math.rsqrt(tf.reduce_mean(tf.square(code), axis=1, keepdims=True) + 1e-6)
        return Encoding(code, maps, alpha)
