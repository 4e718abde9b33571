"""The paper's silhouette decoder, D_I."""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf

from ssl_net.models.paper.convolutions import convolution
from ssl_net.models.paper.narrow_conv import NarrowConv2D, NarrowConv2DTranspose

# (which width, kernel size, stride, convolutions that follow) of each deconvolution but the first.
_BLOCKS = ((4, 3, 2, 2), (3, 3, 2, 2), (2, 3, 2, 2), (1, 3, 2, 2), (0, 3, 2, 0))


class SilhouetteDecoder(keras.Model):
    """Maps latents (B, K) to silhouettes (B, S, S, 1) from 0 to 1, as D_I (Table 1, right)."""

    def __init__(
        self, features: int, widths: Sequence[int], picture_size: int, precision: str, name: str
    ) -> None:
        super().__init__(name=name)
        self.stack = []
        channels = features
        # The first layer makes a map that the others enlarge 32 times: 4 x 4 in Table 1.
        first = math.ceil(picture_size / 32)
        spare = (32 * first - picture_size) // 2
        self._window = slice(spare, spare + picture_size)
        for level, size, stride, followers in ((4, first + 1, first, 1), *_BLOCKS):
            width = widths[level]
            self.stack.append(_deconvolution(channels, width, size, stride, precision))
            self.stack.extend([convolution(width, 3, 1, precision) for _ in range(followers)])
            channels = width
        # Starts near the share of a picture that objects cover. From one half, the first steps
        # drive the sigmoid to zero everywhere, where Eq. 3 has no gradient left.
        self.logits = NarrowConv2D(
            1,
            5,
            padding="same",
            bias_initializer=keras.initializers.Constant(-1.5),
            dtype=precision,
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        maps = features[:, None, None, :]
        for layer in self.stack:
            maps = layer(maps)
        logits = self.logits(maps)[:, self._window, self._window]
        return tf.sigmoid(tf.cast(logits, tf.float32))


def _deconvolution(
    channels: int, width: int, size: int, stride: int, precision: str
) -> keras.layers.Conv2DTranspose:
    # He's initialisation for the inputs that reach one output. Keras' own counts the whole
    # kernel, and the signal would fade by 40 times on its way through.
    inputs = channels * (size / stride) ** 2
    return NarrowConv2DTranspose(
        width,
        size,
        stride,
        padding="same",
        activation="relu",
        kernel_initializer=keras.initializers.RandomNormal(stddev=math.sqrt(2 / inputs)),
        dtype=precision,
    )
