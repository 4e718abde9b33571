"""The paper's losses, a function for each equation. Each returns one value an example, (B,).

A silhouette is what the paper calls a binary image.
"""

import tensorflow as tf

from ssl_net import ops


def chamfer_loss(targets: tf.Tensor, clouds: tf.Tensor, squared: bool) -> tf.Tensor:
    """Eq. 1 sums the squared distance from each point to the other cloud (B, n, 3), both ways.

    Unless it is `squared`, this is 3D-LMNet's form: the mean of the plain distances.
    """
    reduction: ops.neighbors.Reduction = "sum" if squared else "mean"
    return ops.chamfer_distance(targets, clouds, squared=squared, reduction=reduction)


def latent_loss(targets: tf.Tensor, latents: tf.Tensor) -> tf.Tensor:
    """Eq. 2 and Eq. 5 sum the absolute differences between two latent vectors (B, K)."""
    return tf.reduce_sum(tf.abs(targets - latents), axis=1)


def silhouette_loss(targets: tf.Tensor, silhouettes: tf.Tensor) -> tf.Tensor:
    """Eq. 3 and Eq. 8 average the squared differences between two silhouettes (B, S, S, 1)."""
    return tf.reduce_mean(tf.math.squared_difference(targets, silhouettes), axis=[1, 2, 3])


def renderer_loss(latent: tf.Tensor, silhouette: tf.Tensor, weight: float) -> tf.Tensor:
    """Eq. 6 adds the loss of Eq. 5, times the weight λ, to that of Eq. 3."""
    return weight * latent + silhouette


def pose_loss(targets: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
    """Returns the norm of the difference between rotations (B, 3, 3), or translations (B, 3).

    The paper gives no equation for it. On matrices, an angle's wrap costs nothing. Unsquared, the
    views that look alike from two sides do not drag the answer to a pose between them.
    """
    axes = list(range(1, targets.shape.rank))
    squared = tf.reduce_sum(tf.square(targets - poses), axis=axes)
    # The root's gradient at zero would be NaN.
    is_zero = tf.equal(squared, 0.0)
    return tf.where(is_zero, 0.0, tf.sqrt(tf.where(is_zero, 1.0, squared)))
