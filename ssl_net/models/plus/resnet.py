"""The first three stages of ResNet-18, with each batch norm folded into its convolution."""

import os
from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from ssl_net.errors import UserError

PRETRAINED = "timm/resnet18.a1_in1k"
_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
WIDTHS = (64, 128, 256)
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH_NORM_EPSILON = 1e-5
# Every filter is kept at about this size and multiplied by a fixed gain, so that one learning rate
# changes all of them by the same share.
_FILTER_SIZE = 0.2


class FoldedConv(keras.layers.Layer):
    """Convolves with PyTorch's padding. `source` names the layer and its batch norm in timm."""

    def __init__(
        self, shape: tuple[int, int, int], stride: int, source: tuple[str, str], precision: str
    ) -> None:
        super().__init__(dtype=precision)
        size, channels, width = shape
        self.source, self._stride = source, stride
        self._padding = [[0, 0], *[[size // 2] * 2] * 2, [0, 0]]
        filters = keras.initializers.RandomNormal(stddev=_FILTER_SIZE)
        gain = keras.initializers.Constant(1 / (_FILTER_SIZE * size * channels**0.5))
        self.kernel = self.add_weight((size, size, channels, width), filters, autocast=False)
        self.gain = self.add_weight((width,), gain, trainable=False, autocast=False)
        self.bias = self.add_weight((width,), "zeros")
        self.built = True

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        kernel = tf.cast(self.kernel * self.gain, maps.dtype)
        # oneDNN has no gradient for explicit padding, and "SAME" is lopsided at a stride of 2.
        padding = "SAME" if self._stride == 1 else "VALID"
        maps = maps if self._stride == 1 else tf.pad(maps, self._padding)
        return tf.nn.bias_add(tf.nn.conv2d(maps, kernel, self._stride, padding), self.bias)

    def load(self, weights: Mapping[str, np.ndarray]) -> None:
        convolution, norm = self.source
        variance = weights[f"{norm}.running_var"] + _BATCH_NORM_EPSILON
        scale = weights[f"{norm}.weight"] / np.sqrt(variance)
        kernel = weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale
        gain = np.maximum(np.sqrt(np.square(kernel).mean(axis=(0, 1, 2))) / _FILTER_SIZE, 1e-6)
        self.kernel.assign(kernel / gain)
        self.gain.assign(gain)
        self.bias.assign(weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"])


class Block(keras.layers.Layer):
    def __init__(self, channels: int, width: int, source: str, precision: str) -> None:
        super().__init__(dtype=precision)
        stride = width // channels

        def convolution(size: int, channels: int, stride: int, *names: str) -> FoldedConv:
            own, norm = (f"{source}.{name}" for name in names)
            return FoldedConv((size, channels, width), stride, (own, norm), precision)

        self.convolutions = [
            convolution(3, channels, stride, "conv1", "bn1"),
            convolution(3, width, 1, "conv2", "bn2"),
        ]
        if stride > 1:
            self.convolutions.append(convolution(1, channels, 2, "downsample.0", "downsample.1"))
        self.built = True

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        first, second, *shortcut = self.convolutions
        changes = second(tf.nn.relu(first(maps)))
        return tf.nn.relu(changes + (shortcut[0](maps) if shortcut else maps))


class ResNet(keras.layers.Layer):
    """Maps RGB (B, S, S, 3) from 0 to 1 to maps of S/4, S/8 and S/16 pixels a side.

    If it is to be `pretrained`, all up to the first of them stays fixed, which saves the
    slowest of its gradients.
    """

    def __init__(self, pretrained: bool, precision: str) -> None:
        super().__init__()
        self.stem = FoldedConv((7, 3, WIDTHS[0]), 2, ("conv1", "bn1"), precision)
        self.blocks = [
            Block(channels, width, f"layer{stage + 1}.{number}", precision)
            for stage, width in enumerate(WIDTHS)
            for number, channels in enumerate((WIDTHS[max(stage - 1, 0)], width))
        ]
        self.stem.trainable = self.blocks[0].trainable = self.blocks[1].trainable = not pretrained
        self.built = True

    def call(self, pictures: tf.Tensor) -> list[tf.Tensor]:
        maps = tf.nn.relu(self.stem((pictures - _MEAN) / _DEVIATION))
        maps = tf.nn.max_pool2d(tf.pad(maps, [[0, 0], [1, 0], [1, 0], [0, 0]]), 3, 2, "VALID")
        outputs = []
        for block in self.blocks:
            maps = block(maps)
            outputs.append(maps)
        return outputs[1::2]

    def load_pretrained(self) -> None:
        """Loads the pretrained weights from Hugging Face, or from its cache."""
        import huggingface_hub
        import safetensors.numpy

        try:
            path = huggingface_hub.hf_hub_download(
                PRETRAINED, "model.safetensors", revision=_REVISION
            )
        except Exception as error:  # The HTTP client's errors share no base class with OSError.
            raise UserError(
                f"cannot download the encoder {PRETRAINED} from Hugging Face; try again with a "
                f"network, or start from --init_from=shipped, which needs none ({error})"
            ) from error
        try:
            weights = safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise UserError(
                f"the download of {PRETRAINED} is cut off or damaged; "
                f"delete {os.path.realpath(path)} and try again"
            ) from error
        for layer in (self.stem, *(c for block in self.blocks for c in block.convolutions)):
            layer.load(weights)
