"""The convolutions of Table 1, left."""

from collections.abc import Sequence

import keras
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


def convolution(width: int, size: int, stride: int, precision: str) -> keras.layers.Conv2D:
    """Returns a convolution with a ReLU.

    It has He's initialisation, without which 16 of them do not start to learn.
    """
    return NarrowConv2D(
        width,
        size,
        stride,
        padding="same",
        activation="relu",
        kernel_initializer="he_normal",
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
