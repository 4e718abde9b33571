"""The convolutions of Table 1, left."""

import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from ssl_net.models.paper.narrow_conv import NarrowConv2D

# (which width, kernel size, stride) of layers 1 to 16.
_LAYERS = (
    *((0, 3, 1), (0, 3, 1)),
    *((1, 3, 2), (1, 3, 1), (1, 3, 1)),
    *((2, 3, 2), (2, 3, 1), (2, 3, 1)),
    *((3, 3, 2), (3, 3, 1), (3, 3, 1)),
    *((4, 3, 2), (4, 3, 1), (4, 3, 1), (4, 3, 1)),
    (4, 5, 2),
)
# How much of a kernel is random, if its layer starts near the identity.
_RANDOM_SHARE = 0.3


class _NearIdentity(keras.initializers.HeNormal):
    """Starts a convolution that keeps its width as mostly the identity, and any other as He's.

    The 16 plain layers then learn as a shallower network would.
    """

    def __call__(self, shape: Sequence[int], dtype: str | None = None) -> tf.Tensor:
        kernel, (rows, columns, inputs, outputs) = super().__call__(shape, dtype), shape
        if inputs != outputs:
            return kernel
        identity = np.zeros(shape, np.float32)
        identity[rows // 2, columns // 2] = np.eye(inputs)
        return _RANDOM_SHARE * kernel + math.sqrt(1 - _RANDOM_SHARE**2) * identity


def convolution(width: int, size: int, stride: int, precision: str) -> keras.layers.Conv2D:
    """Returns a convolution with a ReLU.

    With Keras' own first weights, 16 of them would not start to learn.
    """
    return NarrowConv2D(
        width,
        size,
        stride,
        padding="same",
        activation="relu",
        kernel_initializer=_NearIdentity() if stride == 1 else "he_normal",
        dtype=precision,
    )


class Convolutions(keras.layers.Layer):
    """Maps (B, S, S, C) to (B, S / 32, S / 32, widths[-1]) by layers 1 to 16 of E_I^1 or E_I^2."""

    def __init__(self, widths: Sequence[int], precision: str) -> None:
        super().__init__()
        self.stack = [
            convolution(widths[level], size, stride, precision) for level, size, stride in _LAYERS
        ]

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        for layer in self.stack:
            maps = layer(maps)
        return maps
