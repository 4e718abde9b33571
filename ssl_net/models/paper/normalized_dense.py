"""The layer that the point networks are made of."""

import keras
import tensorflow as tf


class NormalizedDense(keras.layers.Layer):
    """Applies a dense layer, batch norm and a ReLU to (B, K), with 3D-LMNet's constants."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Batch norm would cancel a bias.
        self.dense = keras.layers.Dense(width, use_bias=False, kernel_initializer="he_normal")
        self.norm = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, synchronized=True)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.dense.build((None, input_shape[-1]))
        self.norm.build((None, self.dense.units))

    def call(self, rows: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training:
            return tf.nn.relu(self.norm(self.dense(rows), training=True))
        kernel, shift = self.folded()
        return tf.nn.relu(tf.nn.bias_add(tf.matmul(rows, kernel), shift))

    def folded(
        self, mean: tf.Tensor | None = None, variance: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns a kernel and a bias with batch norm folded in.

        By default, it uses batch norm's stored statistics.
        """
        norm = self.norm
        if mean is None:
            mean, variance = norm.moving_mean, norm.moving_variance
        scale = norm.gamma * tf.math.rsqrt(variance + norm.epsilon)
        return self.dense.kernel * scale, norm.beta - mean * scale
