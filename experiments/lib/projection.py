"""A geometric silhouette that has gradients: the learned renderer's honest twin."""

import tensorflow as tf

from ssl_net.geometry.camera import FOCAL_LENGTH, INPUT_SIZE, INPUT_WINDOW, VIEW_SIZE

# In pixels, and how strongly one point covers its own: 2048 then close a surface.
_BLUR, _OPACITY = 1.2, 1.5


def window_places(posed: tf.Tensor) -> tf.Tensor:
    """Where points (B, n, 3) in the camera's frame fall in the networks' window: (B, n, 2)."""
    centre = VIEW_SIZE / 2 - INPUT_WINDOW.start
    return centre + FOCAL_LENGTH * posed[..., :2] / tf.maximum(posed[..., 2:], 0.1)


def soft_silhouettes(posed: tf.Tensor) -> tf.Tensor:
    """(B, 128, 128, 1) from 0 to 1: a Gaussian spot for each point (B, n, 3)."""
    offsets = window_places(posed)[..., None] - (tf.range(INPUT_SIZE, dtype=tf.float32) + 0.5)
    across, down = tf.unstack(tf.exp(-tf.square(offsets) / (2 * _BLUR**2)), axis=2)
    return 1 - tf.exp(-_OPACITY * tf.matmul(down, across, transpose_a=True))[..., None]
