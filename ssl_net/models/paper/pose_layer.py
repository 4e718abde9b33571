"""The pose net's own layer, and Eq. 4 and 7."""

import math

import keras
import tensorflow as tf
from tensorflow_graphics.geometry.transformation import rotation_matrix_3d

# Yaw, pitch, roll and translation of a camera at a middling distance, roughly in front.
# Yaw runs a full circle with the camera, so the net must jump somewhere: from here, at the back.
_FIRST_GUESS = (math.pi / 2, 0.0, -math.pi / 2, 0.0, 0.0, 1.4)


def rotations_from(angles: tf.Tensor) -> tf.Tensor:
    """Returns Eq. 7's Rz(yaw) Ry(pitch) Rx(roll) (B, 3, 3) from (yaw, pitch, roll) (B, 3)."""
    return rotation_matrix_3d.from_euler(angles[:, ::-1])


def transform(clouds: tf.Tensor, rotations: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
    """Returns Eq. 4's R x + t for clouds (B, n, 3), R (B, 3, 3) and t (B, 3)."""
    return tf.matmul(clouds, rotations, transpose_b=True) + translations[:, None]


class PoseLayer(keras.Model):
    """Maps the output (B, D) of E_I^2's convolutions to six numbers: R (B, 3, 3) and t (B, 3)."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.dense = keras.layers.Dense(
            6, kernel_initializer=keras.initializers.VarianceScaling(1e-3)
        )

    def call(self, trunk: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pose = self.dense(trunk) + tf.constant(_FIRST_GUESS)
        return rotations_from(pose[:, :3]), pose[:, 3:]
