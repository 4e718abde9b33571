"""The paper's image encoders, E_I^1 and E_I^2."""

import keras
import tensorflow as tf


class ImageEncoder(keras.Model):
    """Maps pictures (B, S, S, C) to latents (B, K), as E_I^1 or E_I^2 (Table 1, left)."""

    def __init__(self, convolutions: keras.layers.Layer, features: int, name: str) -> None:
        super().__init__(name=name)
        self.convolutions = convolutions
        self.flatten = keras.layers.Flatten()
        self.dense = keras.layers.Dense(features)

    def trunk(self, pictures: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Returns the output (B, D) of all but the last layer, which the pose net shares."""
        return self.flatten(self.convolutions(pictures, training=training))

    def call(self, pictures: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.dense(self.trunk(pictures, training))
