"""The baseline for training: the same networks and losses from Keras' layers, under `model.fit`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import keras
import tensorflow as tf
from support.plain_layers import plain_layers as plain_layers
from tensorflow_graphics.nn.loss import chamfer_distance

from ssl_net.data.batches import Examples, to_batch
from ssl_net.models.paper import losses
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.objectives import OBJECTIVES
from ssl_net.models.paper.sizes import PaperSizes
from ssl_net.settings import Architecture, Phase
from ssl_net.training.optimizers import learning_rate
from ssl_net.training.trainer import weight_penalty


def plain_model(sizes: Architecture, precision: str) -> SSLNet:
    """Returns a model whose convolutions and point encoders all compute in `precision`."""
    assert isinstance(sizes, PaperSizes)
    model = SSLNet(sizes, precision=precision)
    for layer in (*model.point_encoder.pointwise, *model.posed_encoder.pointwise):
        layer.dtype_policy = layer.dense.dtype_policy = layer.norm.dtype_policy = precision
    return model


@contextlib.contextmanager
def plain_chamfer() -> Iterator[None]:
    """Swaps in tensorflow-graphics' chamfer loss under XLA, which is always squared."""
    compiled = tf.function(chamfer_distance.evaluate, jit_compile=True, autograph=False)
    with mock.patch.object(losses, "chamfer_loss", lambda a, b, _: compiled(a, b)):
        yield


class PlainPhase(keras.Model):
    """Wraps a phase as a compiled model, whose `fit` takes the same examples as our trainer."""

    def __init__(self, model: SSLNet, phase: Phase, steps: int, xla: bool) -> None:
        super().__init__(autocast=False)
        self.model, self.phase = model, phase
        for network in model.layers:
            network.trainable = network.name in phase.learns
        self.built = True
        self.compile(keras.optimizers.Adam(learning_rate(phase, steps)), jit_compile=xla)

    def call(self, examples: Examples, training: bool = False) -> tf.Tensor:
        compute = OBJECTIVES[self.phase.objective].compute
        return compute(self.model, self.phase, to_batch(examples), training).loss

    def compute_loss(self, x: Any, y: Any, y_pred: tf.Tensor, sample_weight: Any) -> tf.Tensor:
        penalty = self.phase.weight_decay * weight_penalty(self.trainable_variables)
        return tf.reduce_mean(y_pred) + penalty
