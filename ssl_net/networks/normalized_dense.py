"""The layer that the point networks are made of."""

import keras
import tensorflow as tf


class NormalizedDense(keras.layers.Layer):
    """Dense, batch norm and ReLU on the last axis, with 3D-LMNet's constants."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Batch norm would cancel a bias.
        self.dense = keras.layers.Dense(width, use_bias=False, kernel_initializer="he_normal")
        self.norm = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, synchronized=True)

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        # As rows of a matrix, for which TensorFlow has its fastest kernels.
        rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
        rows = tf.nn.relu(self.norm(self.dense(rows), training=training))
        return tf.reshape(rows, [-1, *inputs.shape[1:-1], self.dense.units])
