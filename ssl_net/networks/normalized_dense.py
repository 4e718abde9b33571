"""The layer that the point networks are made of."""

import keras
import tensorflow as tf


class NormalizedDense(keras.layers.Layer):
    """Dense, batch norm and ReLU on the last axis, with 3D-LMNet's constants.

    If it `pools`, the maximum over the points of (B, n, width) follows.
    """

    def __init__(self, width: int, pools: bool = False) -> None:
        super().__init__()
        self.pools = pools
        # Batch norm would cancel a bias.
        self.dense = keras.layers.Dense(width, use_bias=False, kernel_initializer="he_normal")
        self.norm = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, synchronized=True)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.dense.build((None, input_shape[-1]))
        self.norm.build((None, self.dense.units))

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        # As rows of a matrix, for which TensorFlow has its fastest kernels.
        rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
        rows = self.norm(self.dense(rows), training=True) if training else self._folded(rows)
        outputs = tf.reshape(rows, [-1, *inputs.shape[1:-1], self.dense.units])
        # ReLU keeps the order, so it can wait until only the maximum is left.
        return tf.nn.relu(tf.reduce_max(outputs, axis=1) if self.pools else outputs)

    def _folded(self, rows: tf.Tensor) -> tf.Tensor:
        """With fixed statistics, batch norm folds into the product and costs nothing."""
        norm = self.norm
        scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
        shift = norm.beta - norm.moving_mean * scale
        return tf.nn.bias_add(tf.matmul(rows, self.dense.kernel * scale), shift)
