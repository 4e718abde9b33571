"""Merges the encoder's maps into one fine feature map, and looks up each point's features in it."""

import keras
import tensorflow as tf

from ssl_net.models.plus.crop import CROP_SIZE
from ssl_net.models.plus.encoder import Encoding
from ssl_net.models.plus.layers import convolution
from ssl_net.models.plus.resnet import WIDTHS

_CELL = 4
CELLS, CHANNELS = CROP_SIZE // _CELL, 48


class FeatureMap(keras.layers.Layer):
    """Merges an `Encoding`'s maps, from coarse to fine, into (B, 20, 20, 48)."""

    def __init__(self, precision: str) -> None:
        super().__init__(dtype=precision)
        self.coarse = convolution(WIDTHS[2], 4 * 64, 1, 1, precision)
        self.middle = convolution(WIDTHS[1] + 64, 64, 3, 1, precision)
        self.spread = convolution(64, 4 * 32, 1, 1, precision)
        self.merge = convolution(WIDTHS[0] + 32 + _CELL**2, CHANNELS, 1, 1, precision)
        self.fine = convolution(CHANNELS, CHANNELS, 3, 1, precision)
        self.built = True

    def call(self, encoding: Encoding) -> tf.Tensor:
        fine, middle, coarse = encoding.maps
        maps = self.middle(tf.concat([middle, _doubled(self.coarse(coarse))], axis=3))
        # Alpha's own pixels say where in a cell the outline runs.
        outline = 2 * tf.nn.space_to_depth(encoding.alpha, _CELL)
        maps = self.merge(tf.concat([fine, _doubled(self.spread(maps)), outline], axis=3))
        return maps + self.fine(maps)


def look_up(features: tf.Tensor, places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Looks up places (B, 2, n), from -1 to 1, in a feature map.

    Returns:
        The nearest cell's features (n, B, 48), and the place's offset (B, 2, n) from that cell's
        middle. Interpolation would read four cells for each place.
    """
    places = (places + 1) * (CELLS / 2)
    cells = tf.clip_by_value(tf.floor(places), 0, CELLS - 1)
    # The integers are clipped too, since a NaN would pass the first clip and index out of range.
    within = tf.clip_by_value(tf.cast(cells[:, 1] * CELLS + cells[:, 0], tf.int32), 0, CELLS**2 - 1)
    rows = tf.transpose(within) + CELLS**2 * tf.range(tf.shape(places)[0])
    found = tf.gather(tf.reshape(features, [-1, CHANNELS]), rows)
    return found, tf.clip_by_value(places - cells - 0.5, -2, 2)


def _doubled(maps: tf.Tensor) -> tf.Tensor:
    """Turns maps (B, S, S, 4 C) into (B, 2 S, 2 S, C), so that each cell becomes 2 x 2."""
    side, channels = maps.shape[1], maps.shape[3] // 4
    rows = tf.transpose(tf.reshape(maps, [-1, side, 2, 2 * channels]), [0, 2, 1, 3])
    return tf.reshape(rows, [-1, 2 * side, 2 * side, channels])
