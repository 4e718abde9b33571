"""Times every phase beside plain Keras, each fed by the same pipeline.

python benchmarks/training.py --data=x.h5 [--presets=small,paper] [--precision=float32]

On a CPU, plain Keras computes in float32. On a GPU it gets XLA, mixed precision and TF32.
"""

import contextlib
import dataclasses
import functools
import itertools
import math
import time
from pathlib import Path
from unittest import mock

import numpy as np
from absl import app, flags
from timing import timed

from ssl_net.commands.runner import start_tensorflow

start_tensorflow(trains=True)

import keras
import plain_keras
import tensorflow as tf
from limits import share_of_product_rate

from ssl_net import models
from ssl_net.data.batches import Examples, to_batch, training_examples
from ssl_net.data.store import Store
from ssl_net.errors import Stopped
from ssl_net.models import find_objective
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.narrow_conv import NarrowConv2D
from ssl_net.settings import Phase, Preset
from ssl_net.training import device
from ssl_net.training.distributed import Cluster
from ssl_net.training.stopping import StopRequest
from ssl_net.training.trainer import SECONDS_PER_DISPATCH, Callback, Steps
from ssl_net.training.worker import Setup, Worker

DATA = flags.DEFINE_string("data", None, "A data set.", required=True)
PRESETS = flags.DEFINE_list("presets", "small,paper", "Which to time.")
PHASES = flags.DEFINE_list("phases", None, "Which of their phases to time. (default: all)")
PRECISION = flags.DEFINE_string("precision", None, "Of our convolutions. (default: by device)")
SECONDS = flags.DEFINE_float("seconds", 5, "For each timing, after its warm-up.")

SHAPENET_MODELS, SHAPENET_VIEWS = 35_022, 24
WARM_UP, ENDLESS = 2, 100_000
HAS_GPU = bool(tf.config.get_visible_devices("GPU"))


class Clock(Callback, keras.callbacks.Callback):
    """Stops our trainer or Keras' once enough steps have been timed."""

    def __init__(self) -> None:
        super().__init__()
        self._ends: list[tuple[int, float]] = []

    def has_enough(self, step: int) -> bool:
        """Records that a step has ended, and returns whether enough steps have been timed."""
        self._ends.append((step, time.perf_counter()))
        timed = self._ends[WARM_UP - 1 :]
        return len(timed) > 2 and timed[-1][1] - timed[0][1] > SECONDS.value

    def after(self, steps: Steps) -> None:
        if self.has_enough(steps.numbers[-1]):
            raise Stopped(0)

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.model.stop_training = self.has_enough(batch)

    def seconds_a_step(self) -> float:
        """Returns the mean seconds that a step took after the warm-up."""
        steps, seconds = np.subtract(self._ends[-1], self._ends[WARM_UP - 1])
        return float(seconds / steps)


def examples_of(store: Store, phase: Phase) -> tf.data.Dataset:
    return training_examples(store, phase, 0, 0, find_objective(phase.objective).has_pictures)


def one_batch(store: Store, phase: Phase) -> Examples:
    return tf.nest.map_structure(tf.identity, next(iter(examples_of(store, phase))))


def time_ours(worker: Worker, phase: Phase) -> float:
    clock = Clock()
    with contextlib.suppress(Stopped):
        worker.fit(phase, 0, ENDLESS, [clock], StopRequest())
    return clock.seconds_a_step()


def time_resident(worker: Worker, phase: Phase, seconds_a_step: float) -> float:
    """Times the same step on one batch that stays on the device."""
    examples = itertools.repeat(one_batch(worker.store, phase))
    take_steps = functools.partial(worker.trainer(phase).take_steps, examples)
    dispatch = tf.function(take_steps, autograph=False)
    count = math.ceil(4 * SECONDS_PER_DISPATCH / seconds_a_step)
    dispatch(tf.constant(1)).numpy()
    return timed(lambda: dispatch(tf.constant(count)).numpy(), 0)[1] / count


def time_plain(worker: Worker, phase: Phase) -> float:
    clock, setup = Clock(), worker.setup
    model = plain_keras.plain_model(worker.model.sizes, setup.precision if HAS_GPU else "float32")
    tf.config.experimental.enable_tensor_float_32_execution(True)
    with plain_keras.plain_layers(), plain_keras.plain_chamfer():
        plain = plain_keras.PlainPhase(model, phase, ENDLESS, xla=HAS_GPU)
        examples = examples_of(worker.store, phase).take(ENDLESS)
        plain.fit(examples, shuffle=False, verbose=0, callbacks=[clock])
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return clock.seconds_a_step()


def length_of(phase: Phase) -> int:
    """Returns a phase's length in steps, counting any epochs at ShapeNet's size."""
    items = SHAPENET_MODELS * (SHAPENET_VIEWS if phase.draw == "views" else 1)
    return phase.steps or math.ceil(phase.epochs * items / phase.batch_size)


def share_of_limit(worker: Worker, phase: Phase, seconds: float) -> str:
    """Describes a step's speed as a share of the machine's limit.

    On a GPU the limit is the same step with no feed, and on a CPU it is a matrix product's rate.
    """
    if HAS_GPU:
        return f"{time_resident(worker, phase, seconds) / seconds:4.0%} of a resident batch's rate"
    step = tf.function(worker.trainer(phase).update, autograph=False)
    # The padding that makes narrow layers fast is no useful work.
    with mock.patch.object(NarrowConv2D, "call", keras.layers.Conv2D.call):
        graph = step.get_concrete_function(to_batch(one_batch(worker.store, phase))).graph
    policy = worker.setup.precision if find_objective(phase.objective).has_pictures else "float32"
    return share_of_product_rate(graph, seconds, keras.DTypePolicy(policy).compute_dtype)


def compare(preset: Preset, store: Store) -> None:
    precision = PRECISION.value or device.choose_precision()
    xla = device.choose_xla(None, Cluster(tf.distribute.get_strategy()), preset.architecture)
    worker = Worker(store, Setup(preset.architecture, 0, store.fingerprint, precision, xla))
    print(f"\n{f'{preset.name}, {precision}':<26}{'ours':>9}{'plain':>11}{'ratio':>8}")
    totals = np.zeros(2)
    for phase in preset.phases:
        if PHASES.value and phase.name not in PHASES.value:
            continue
        endless = dataclasses.replace(phase, steps=ENDLESS)
        ours = time_ours(worker, endless)
        limit = share_of_limit(worker, endless, ours)
        # Our own model has no plain twin.
        plain = time_plain(worker, endless) if isinstance(worker.model, SSLNet) else math.nan
        totals += length_of(phase) * np.array([ours, plain])
        times = f"{1e3 * ours:8.2f} ms{1e3 * plain:8.2f} ms{plain / ours:7.2f}x"
        print(f"{phase.name:<24}{times}  {limit}", flush=True)
    ours, plain = totals / 3600
    print(f"{'all of their steps':<24}{ours:9.2f} h{plain:9.2f} h{plain / ours:7.2f}x")


def main(_: list[str]) -> None:
    with Store(Path(DATA.value)) as store:
        print(f"Data: {store.describe()}\nDevice: {device.describe_device()}")
        for name in PRESETS.value:
            compare(models.find_preset(name), store)


if __name__ == "__main__":
    app.run(main)
