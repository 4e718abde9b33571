"""The layers that SAM and DINOv2 share, as functions of the published weights."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf


class Weights:
    """Holds the weights below one name of the checkpoint. `weights / "mlp"` goes one name down."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __truediv__(self, name: str) -> "Weights":
        return Weights(self._arrays, f"{self._prefix}{name}.")

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[self._prefix + name]

    def matrix(self) -> np.ndarray:
        """Returns the kernel (outputs, inputs) of a dense layer or a 1 x 1 convolution."""
        return self["weight"].reshape(len(self["weight"]), -1)


def standardised(picture: tf.Tensor) -> tf.Tensor:
    """Returns RGB (..., 3), from 0 to 1, in ImageNet's standard deviations from its mean."""
    return (picture - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


def linear(x: tf.Tensor, matrix: np.ndarray, bias: np.ndarray) -> tf.Tensor:
    """Maps (..., inputs) to (..., outputs) by a matrix (outputs, inputs) and a bias (outputs,)."""
    rows = tf.matmul(tf.reshape(x, (-1, x.shape[-1])), matrix, transpose_b=True) + bias
    return tf.reshape(rows, (*x.shape[:-1], -1))


def dense(x: tf.Tensor, weights: Weights) -> tf.Tensor:
    """Applies a dense layer or a 1 x 1 convolution to the last axis."""
    return linear(x, weights.matrix(), weights["bias"])


def layer_norm(x: tf.Tensor, weights: Weights, epsilon: float) -> tf.Tensor:
    """Normalises the last axis, then scales and shifts it."""
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(centred * centred, -1, keepdims=True)
    return centred * tf.math.rsqrt(variance + epsilon) * weights["weight"] + weights["bias"]


def attend(query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, heads: int) -> tf.Tensor:
    """Returns multi-head attention (B, n, C) of queries (B, n, C) to keys and values (B, m, C)."""
    depth = query.shape[-1] // heads

    def by_head(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(x, (*x.shape[:2], heads, depth)), (0, 2, 1, 3))

    scores = tf.matmul(by_head(query * depth**-0.5), by_head(key), transpose_b=True)
    mixed = tf.matmul(tf.nn.softmax(scores), by_head(value))
    return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), query.shape)
