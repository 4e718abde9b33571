"""Makes layers that are already built, since a first call to build them would delay a user."""

import keras
import tensorflow as tf


def dense(inputs: int, outputs: int, precision: str, gain: float = 1.0) -> keras.layers.Dense:
    """Returns a linear layer whose outputs start `gain` times as large as its inputs."""
    first = keras.initializers.VarianceScaling(gain**2, distribution="uniform") if gain else "zeros"
    layer = keras.layers.Dense(outputs, kernel_initializer=first, dtype=precision)
    layer.build((None, inputs))
    return layer


def convolution(
    inputs: int, outputs: int, size: int, stride: int, precision: str
) -> keras.layers.Conv2D:
    """Returns a built convolution with "same" padding and a ReLU."""
    layer = keras.layers.Conv2D(outputs, size, stride, "same", activation="relu", dtype=precision)
    layer.build((None, None, None, inputs))
    return layer


class Residual(keras.layers.Layer):
    """Adds two dense layers' output to their input (N, width). At first it changes nothing."""

    def __init__(self, width: int, hidden: int, precision: str) -> None:
        super().__init__(dtype=precision)
        self.first = dense(width, hidden, precision)
        self.second = dense(hidden, width, precision, gain=0)
        self.built = True

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return values + self.second(tf.nn.relu(self.first(values)))
