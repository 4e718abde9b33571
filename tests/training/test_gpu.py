"""Training on a GPU against the same steps on the CPU. Without a GPU, these are skipped."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from ssl_net.data.batches import training_examples
from ssl_net.models import build_model, find_objective
from ssl_net.models.paper.presets import QUICK
from ssl_net.models.plus.presets import PLUS
from ssl_net.training.stopping import StopRequest
from ssl_net.training.trainer import Callback, Trainer
from ssl_net.training.worker import Setup, Worker

pytestmark = pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="needs a GPU")

STEPS = 4
# At this rate the losses move, and yet rounding does not send two devices apart.
SHORT = {"steps": STEPS, "batch_size": 8, "learning_rate": 1e-4, "cosine_decay": False}
PHASES = {
    f"{preset.name} {phase.name}": (preset.architecture, phase)
    for preset in (PLUS, QUICK)
    for phase in preset.adjusted(SHORT).phases
}


class Losses(Callback):
    def __init__(self):
        self.values = []

    def after(self, steps):
        self.values.extend(steps.losses["loss"])


@pytest.mark.parametrize("name", PHASES)
def test_a_phase_has_the_cpus_losses(store, name):
    sizes, phase = PHASES[name]
    sizes, on_cpu, on_gpu = dataclasses.replace(sizes, pretrained=False), Losses(), Losses()
    with tf.device("CPU:0"):
        feed = training_examples(store, phase, 0, 0, find_objective(phase.objective).has_pictures)
        Trainer(build_model(sizes), phase, STEPS).fit(feed, 0, STEPS, [on_cpu])
    worker = Worker(store, Setup(sizes, 0, store.fingerprint, "float32", xla=True))
    worker.fit(phase, 0, STEPS, [on_gpu], StopRequest())
    assert "GPU" in worker.model.variables[0].value.device
    assert np.ptp(on_cpu.values) > 0
    assert_allclose(on_gpu.values[0], on_cpu.values[0], rtol=2e-3)
    assert_allclose(on_gpu.values, on_cpu.values, rtol=3e-2)
