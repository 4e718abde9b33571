"""The paper's losses. Each gives one value an example, (B,); the loop averages over the batch."""

from collections.abc import Iterable

import keras
import tensorflow as tf

from ssl_net import ops


def chamfer_loss(truths: tf.Tensor, clouds: tf.Tensor, squared: bool) -> tf.Tensor:
    """Eq. 1, squared and summed over points, or 3D-LMNet's, unsquared and averaged. (B, n, 3)."""
    return ops.chamfer_distance(
        truths, clouds, squared=squared, reduction="sum" if squared else "mean"
    )


def feature_loss(targets: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
    """Eq. 2 and 5: absolute differences, summed over the features (B, K)."""
    return tf.reduce_sum(tf.abs(targets - features), axis=1)


def silhouette_loss(truths: tf.Tensor, silhouettes: tf.Tensor) -> tf.Tensor:
    """Eq. 3 and 8: squared differences, averaged over the pixels (B, H, W, 1)."""
    return tf.reduce_mean(tf.math.squared_difference(truths, silhouettes), axis=[1, 2, 3])


def pose_loss(truths: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
    """The norm of the difference between rotations (B, 3, 3), or between translations (B, 3).

    On matrices, an angle's wrap costs nothing. Unsquared, the views that look alike from two
    sides do not drag the answer to a pose between them.
    """
    axes = list(range(1, truths.shape.rank))
    squared = tf.reduce_sum(tf.square(truths - poses), axis=axes)
    # The root's gradient at zero would be NaN.
    is_zero = tf.equal(squared, 0.0)
    return tf.where(is_zero, 0.0, tf.sqrt(tf.where(is_zero, 1.0, squared)))


def weight_penalty(variables: Iterable[keras.Variable]) -> tf.Tensor:
    """Half the sum of the squared kernels. Biases and batch-norm parameters are left out."""
    kernels = [variable.value for variable in variables if len(variable.shape) > 1]
    return tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels])
