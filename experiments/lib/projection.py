"""Projects clouds to silhouettes differentiably, as a geometric twin of the learned renderer."""

import tensorflow as tf

from ssl_net.geometry.camera import FOCAL_LENGTH, INPUT_SIZE, Viewport, pinhole

# In pixels, and how strongly one point covers its own: 2048 then close a surface.
_BLUR, _OPACITY = 1.2, 1.5


def soft_silhouettes(
    posed: tf.Tensor, focal_length: float | tf.Tensor = FOCAL_LENGTH, size: int = INPUT_SIZE
) -> tf.Tensor:
    """Draws a Gaussian spot for each posed point (B, n, 3), as (B, size, size, 1) from 0 to 1."""
    viewport = Viewport(size)
    depths = tf.maximum(posed[..., 2:], 0.1)
    places = pinhole(posed[..., :2], depths, focal_length, viewport.centre)
    offsets = places[..., None] - (tf.range(size, dtype=tf.float32) + 0.5)
    blur = _BLUR * viewport.scale
    across, down = tf.unstack(tf.exp(-tf.square(offsets) / (2 * blur**2)), axis=2)
    return 1 - tf.exp(-_OPACITY * tf.matmul(down, across, transpose_a=True))[..., None]
