"""Crops and scales cut-out objects to how the networks saw them in training."""

import tensorflow as tf

from ssl_net.geometry.camera import INPUT_SIZE, OBJECT_SIDE

# Seen from above, an object's near side looms, so its outline sits this many rows below the middle.
ROWS_BELOW_MIDDLE = 4


def frame(cutout: tf.Tensor) -> tf.Tensor:
    """RGBA (128, 128, 4) from 0 to 1, on black, from uint8 RGBA (H, W, 4) with straight alpha."""
    is_object = cutout[..., 3] > 127
    rows, columns = (tf.where(tf.reduce_any(is_object, axis))[:, 0] for axis in (1, 0))
    tf.debugging.assert_positive(tf.size(rows), "a picture is transparent all over")
    crop = tf.cast(cutout[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], tf.float32) / 255
    crop = tf.concat([crop[..., :3] * crop[..., 3:], crop[..., 3:]], axis=2)

    sides = tf.cast(tf.shape(crop)[:2], tf.float32)
    size = tf.cast(tf.maximum(tf.round(sides * OBJECT_SIDE / tf.reduce_max(sides)), 1), tf.int32)
    top, left = tf.unstack((INPUT_SIZE - size) // 2)
    scaled = tf.image.resize(crop, size, antialias=True)
    return tf.image.pad_to_bounding_box(
        scaled, top + ROWS_BELOW_MIDDLE, left, INPUT_SIZE, INPUT_SIZE
    )
