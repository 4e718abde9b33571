"""Convolutions with "same" padding that stay fast with few channels, and on tiny maps.

Few channels would leave a processor's vectors mostly empty, so neighbouring pixels of a row are
treated as one pixel with all of their channels.
"""

import keras
import numpy as np
import tensorflow as tf

_VECTOR_CHANNELS, _MOST_GROUPED = 16, 4


class NarrowConv2D(keras.layers.Conv2D):
    """Computes the same as `Conv2D`, from the same weights, but stays fast with few channels."""

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        _, height, width, channels = maps.shape
        group = min(_VECTOR_CHANNELS // max(channels, self.filters), _MOST_GROUPED)
        size = self.kernel_size[1]
        if width < size:
            return self._padded_first(maps)
        if self.strides != (1, 1) or group < max(2, size // 2) or width % group:
            return super().call(maps)

        # The tap that joins pixel i of the group before, the same or the next one, to pixel o.
        step, i, o = np.indices([3, group, group])
        taps = tf.one_hot((step - 1) * group + i - o + size // 2, size, dtype=maps.dtype)
        kernel = tf.einsum("siot,htcf->hsicof", taps, self.kernel)
        kernel = tf.reshape(kernel, [size, 3, group * channels, group * self.filters])
        grouped = tf.reshape(maps, [-1, height, width // group, group * channels])
        outputs = tf.nn.conv2d(grouped, kernel, 1, "SAME")
        outputs = self.activation(tf.nn.bias_add(outputs, tf.tile(self.bias, [group])))
        return tf.reshape(outputs, [-1, height, width, self.filters])

    def _padded_first(self, maps: tf.Tensor) -> tf.Tensor:
        """Pads the maps itself, since oneDNN's gradient is very slow if the kernel is wider."""
        size, stride = self.kernel_size[0], self.strides[0]
        spares = ((side - 1) // stride * stride + size - side for side in maps.shape[1:3])
        padded = tf.pad(maps, [[0, 0], *([n // 2, n - n // 2] for n in spares), [0, 0]])
        outputs = tf.nn.conv2d(padded, self.kernel, stride, "VALID")
        return self.activation(tf.nn.bias_add(outputs, self.bias))


class NarrowConv2DTranspose(keras.layers.Conv2DTranspose):
    """Computes the same as `Conv2DTranspose`, from the same weights, but fast with few channels."""

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        if maps.shape[1:3] == (1, 1):
            outputs = self._from_one_pixel(maps)
        else:
            outputs = keras.ops.conv_transpose(maps, self.kernel, self.strides, "same")
        _, height, width, _ = outputs.shape
        rows = tf.reshape(outputs, [-1, width * self.filters])
        rows = self.activation(tf.nn.bias_add(rows, tf.tile(self.bias, [width])))
        return tf.reshape(rows, [-1, height, width, self.filters])

    def _from_one_pixel(self, maps: tf.Tensor) -> tf.Tensor:
        """Takes one product with the middle of the kernel, which is all that such maps meet."""
        side = self.strides[0]
        start = (self.kernel_size[0] - side) // 2
        middle = self.kernel[start : start + side, start : start + side]
        rows = tf.matmul(maps[:, 0, 0], tf.reshape(middle, [-1, maps.shape[3]]), transpose_b=True)
        return tf.reshape(rows, [-1, side, side, self.filters])
