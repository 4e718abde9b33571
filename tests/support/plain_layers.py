"""The twins of the networks' fast layers: Keras' own, one after another."""

import contextlib
from collections.abc import Iterator
from unittest import mock

import keras
import tensorflow as tf

from ssl_net.models.paper.narrow_conv import NarrowConv2D, NarrowConv2DTranspose
from ssl_net.models.paper.normalized_dense import NormalizedDense
from ssl_net.models.paper.pointwise_dense import PointwiseDense


def _dense_norm_relu(
    layer: NormalizedDense, inputs: tf.Tensor, training: bool = False
) -> tf.Tensor:
    rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
    rows = tf.nn.relu(layer.norm(layer.dense(rows), training=training))
    outputs = tf.reshape(rows, [-1, *inputs.shape[1:-1], layer.dense.units])
    if getattr(layer, "pools", False):
        return tf.cast(tf.reduce_max(outputs, axis=1), tf.float32)
    return outputs


@contextlib.contextmanager
def plain_layers() -> Iterator[None]:
    """Within this, the networks call Keras' own layers, one after another."""
    with (
        mock.patch.object(NormalizedDense, "call", _dense_norm_relu),
        mock.patch.object(NarrowConv2D, "call", keras.layers.Conv2D.call),
        mock.patch.object(NarrowConv2DTranspose, "call", keras.layers.Conv2DTranspose.call),
        mock.patch.object(PointwiseDense, "call", _dense_norm_relu),
    ):
        yield
