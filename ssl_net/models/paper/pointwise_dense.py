"""The layer that the point encoders are made of."""

import functools

import tensorflow as tf

from ssl_net.models.paper.normalized_dense import NormalizedDense


class PointwiseDense(NormalizedDense):
    """Applies `NormalizedDense` to each point of (B, n, K), then takes the maximum if it `pools`.

    It gives the plain layers' values and gradients, without their passes over the wide outputs.
    """

    def __init__(self, width: int, pools: bool = False) -> None:
        super().__init__(width)
        self.pools = pools

    def call(self, points: tf.Tensor, training: bool = False) -> tf.Tensor:
        # The points become rows of a matrix, for which TensorFlow has its fastest kernels.
        rows = tf.reshape(points, [-1, points.shape[-1]])
        kernel, shift = self.folded(*self._batch_statistics(rows) if training else ())
        if self.pools:
            # Only each feature's highest point counts, so only it needs a gradient.
            highest = _highest_points(tf.stop_gradient(points), tf.stop_gradient(kernel))
            chosen = tf.gather(points, highest, batch_dims=1)
            return tf.nn.relu(tf.reduce_sum(chosen * tf.transpose(kernel), axis=2) + shift)
        outputs = tf.nn.relu(tf.nn.bias_add(tf.matmul(rows, kernel), shift))
        return tf.reshape(outputs, [-1, points.shape[1], self.dense.units])

    def _batch_statistics(self, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the outputs' mean and variance over all replicas, and updates their averages.

        Both follow from the inputs' first two moments.
        """
        centre, covariance = _moments(rows)
        kernel = self.dense.kernel
        mean = tf.reduce_sum(centre[:, None] * kernel, axis=0)
        variance = tf.nn.relu(tf.reduce_sum(tf.matmul(covariance, kernel) * kernel, axis=0))

        norm = self.norm
        for moving, value in ((norm.moving_mean, mean), (norm.moving_variance, variance)):
            moving.assign(moving * norm.momentum + value * (1 - norm.momentum))
        return mean, variance


@tf.custom_gradient
def _moments(rows: tf.Tensor) -> tuple:
    """Returns the mean (K,) and the covariance (K, K) of every replica's rows (N, K)."""
    everywhere = functools.partial(tf.distribute.get_replica_context().all_reduce, "sum")
    count, total = everywhere([tf.cast(tf.shape(rows)[0], tf.float32), tf.reduce_sum(rows, axis=0)])
    centre = total / count
    centred = tf.nn.bias_add(rows, -centre)
    covariance = everywhere(tf.matmul(centred, centred, transpose_a=True)) / count

    def gradient(for_centre: tf.Tensor, for_covariance: tf.Tensor) -> tf.Tensor:
        # One product, where TensorFlow would derive two and three more passes.
        symmetric = for_covariance + tf.transpose(for_covariance)
        for_centre, symmetric = everywhere([for_centre / count, symmetric / count])
        return tf.nn.bias_add(tf.matmul(centred, symmetric), for_centre)

    return (centre, covariance), gradient


def _highest_points(points: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Returns the index (B, width) of the point of (B, n, K) that maximises each kernel column."""
    return tf.argmax(tf.matmul(kernel, points, transpose_a=True, transpose_b=True), 2, tf.int32)
