"""Crops a picture to its object, so that neither its place nor its size matters."""

import math
from typing import NamedTuple

import tensorflow as tf

CROP_SIZE = 80
_MARGIN = 1.08


class Crop(NamedTuple):
    """RGBA (B, 80, 80, 4), and the square's centre (B, 2) and half side (B, 1) in the picture."""

    pictures: tf.Tensor
    centres: tf.Tensor  # Across, then down.
    half_sides: tf.Tensor
    picture_size: int  # The side of the picture that it was cut from.


def crop_to_object(pictures: tf.Tensor) -> Crop:
    """Crops RGBA pictures (B, S, S, 4) on black. An empty one is taken whole."""
    size, alpha = pictures.shape[1], pictures[..., 3]
    profiles = tf.stack([tf.reduce_max(alpha, axis=1), tf.reduce_max(alpha, axis=2)], axis=1)
    is_object = profiles >= 0.2 * tf.reduce_max(profiles, axis=2, keepdims=True)
    pixels = tf.range(0.5, size)
    low = tf.reduce_min(tf.where(is_object, pixels - 0.5, size), axis=2)
    high = tf.reduce_max(tf.where(is_object, pixels + 0.5, 0), axis=2)
    centres = (low + high) / 2
    half_sides = _MARGIN / 2 * tf.reduce_max(high - low, axis=1, keepdims=True)

    # The crop is two products, which XLA can compile and which smooth as they shrink.
    step = 2 * half_sides[..., None] / CROP_SIZE
    samples = centres[..., None] + step * (tf.range(0.5, CROP_SIZE) - CROP_SIZE / 2)
    reach = tf.maximum(step, 1)[..., None]

    def tent(places: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(reach - tf.abs(samples[..., None] - places))

    # Pixels beyond the edge count in the sum, as black.
    farthest = math.ceil(_MARGIN * size / CROP_SIZE) + 1
    around = tf.floor(samples)[..., None] + tf.range(0.5 - farthest, farthest + 1)
    weights = tent(pixels) / tf.reduce_sum(tent(around), axis=3, keepdims=True)
    for axis in (1, 0):
        other = pictures.shape[2]
        lines = tf.matmul(weights[:, axis], tf.reshape(pictures, [-1, size, other * 4]))
        pictures = tf.transpose(tf.reshape(lines, [-1, CROP_SIZE, other, 4]), [0, 2, 1, 3])
    return Crop(pictures, centres, half_sides, size)
