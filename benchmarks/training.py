"""Times every phase beside plain Keras, each fed by the same pipeline.

python benchmarks/training.py --data=x.h5 [--presets=small,paper] [--precision=float32]
"""

import dataclasses
import functools
import math
import time
import timeit
from pathlib import Path
from unittest import mock

import numpy as np
from absl import app, flags

from ssl_net.commands.runner import start_tensorflow

start_tensorflow()

import keras
import plain_keras
import tensorflow as tf

from ssl_net import presets
from ssl_net.data.batches import Batch, training_batches
from ssl_net.data.store import Store
from ssl_net.networks.model import SSLNet
from ssl_net.networks.narrow_conv import NarrowConv2D
from ssl_net.settings import Phase, Preset
from ssl_net.training import device
from ssl_net.training.cluster import Cluster
from ssl_net.training.objectives import OBJECTIVES
from ssl_net.training.stopping import StopRequest
from ssl_net.training.team import Setup, Team

DATA = flags.DEFINE_string("data", None, "A data set.", required=True)
PRESETS = flags.DEFINE_list("presets", "small,paper", "Which to time.")
flags.register_validator(PRESETS, lambda names: "plus" not in names, "plus has no plain twin")
PRECISION = flags.DEFINE_string("precision", None, "Of our convolutions. (default: by device)")
SECONDS = flags.DEFINE_float("seconds", 5, "For each timing, after two steps of warm-up.")

SHAPENET_MODELS, SHAPENET_VIEWS = 35_022, 24
WARM_UP, ENDLESS = 2, 100_000


class Clock(keras.callbacks.Callback):
    """Counts steps until enough have been timed."""

    def __init__(self) -> None:
        super().__init__()
        self._ends: list[float] = []

    def has_enough(self) -> bool:
        """Call after each step."""
        self._ends.append(time.perf_counter())
        timed = self._ends[WARM_UP - 1 :]
        return len(timed) > 3 and timed[-1] - timed[0] > SECONDS.value

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.model.stop_training = self.has_enough()

    def seconds_a_step(self) -> float:
        """The mean."""
        return float(np.diff(self._ends[WARM_UP - 1 :]).mean())


def batches_of(store: Store, phase: Phase) -> tf.data.Dataset:
    return training_batches(store, phase, 0, 0, OBJECTIVES[phase.objective].has_pictures)


def time_ours(team: Team, phase: Phase) -> float:
    clock = Clock()
    for _ in team.steps(phase, 0, ENDLESS, StopRequest()):
        if clock.has_enough():
            break
    return clock.seconds_a_step()


def time_plain(model: SSLNet, store: Store, phase: Phase) -> float:
    clock, batches = Clock(), batches_of(store, phase).map(lambda batch: batch._asdict())
    with plain_keras.plain_layers(), plain_keras.plain_chamfer():
        plain = plain_keras.PlainPhase(model, phase, ENDLESS)
        plain.fit(batches, shuffle=False, verbose=0, callbacks=[clock])
    return clock.seconds_a_step()


def operations_a_step(team: Team, phase: Phase) -> float:
    """In the networks' convolutions and matrix products, without narrow layers' padding."""
    batch: Batch = next(iter(batches_of(team.store, phase)))
    step = tf.function(team.learner(phase).step.python_function, autograph=False)
    total = 0
    with mock.patch.object(NarrowConv2D, "call", keras.layers.Conv2D.call):
        graph = step.get_concrete_function(batch).graph
    for op in graph.get_operations():
        inputs, outputs = ([tensor.shape for tensor in part] for part in (op.inputs, op.outputs))
        if "MatMul" in op.type:
            is_turned = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
            total += outputs[0].num_elements() * inputs[0][-2 if is_turned else -1]
        elif op.type.startswith("Conv2D"):
            kernel = outputs[0] if op.type.endswith("Filter") else inputs[1]
            maps = outputs[0] if op.type == "Conv2D" else inputs[2]
            total += maps.num_elements() * kernel[:3].num_elements()
    return 2 * total


@functools.cache
def product_rate(dtype: str, size: int = 2048) -> float:
    """Operations a second in a large matrix product."""
    matrix = tf.random.normal([size, size], dtype=dtype)
    product = tf.function(lambda matrix: (matrix @ matrix)[0, 0], autograph=False)
    return 2 * size**3 / min(timeit.repeat(lambda: float(product(matrix)), number=1, repeat=8))


def length_of(phase: Phase) -> int:
    """In steps; for epochs, on ShapeNet."""
    items = SHAPENET_MODELS * (SHAPENET_VIEWS if phase.draw == "views" else 1)
    return phase.steps or math.ceil(phase.epochs * items / phase.batch_size)


def compare(preset: Preset, store: Store, cluster: Cluster) -> None:
    precision = PRECISION.value or device.choose_precision()
    xla = device.choose_xla(None, cluster, preset.architecture)
    team = Team(cluster, store, Setup(preset.architecture, 0, store.fingerprint, precision, xla))
    plain_model = SSLNet(preset.architecture)
    print(f"\n{f'{preset.name}, {precision}':<26}{'ours':>9}{'plain':>11}{'ratio':>8}  of the rate")
    totals = np.zeros(2)
    for phase in preset.phases:
        endless = dataclasses.replace(phase, steps=ENDLESS)
        ours, plain = time_ours(team, endless), time_plain(plain_model, store, endless)
        totals += length_of(phase) * np.array([ours, plain])
        has_convolutions = OBJECTIVES[phase.objective].has_pictures
        dtype = keras.DTypePolicy(precision).compute_dtype if has_convolutions else "float32"
        share = operations_a_step(team, endless) / ours / product_rate(dtype)
        print(
            f"{phase.name:<24}{1e3 * ours:8.0f} ms{1e3 * plain:8.0f} ms{plain / ours:7.2f}x"
            f"  {share:4.0%} of {product_rate(dtype) / 1e9:.0f} GFLOP/s in {dtype}",
            flush=True,
        )
    ours, plain = totals / 3600
    print(f"{'the whole recipe':<24}{ours:9.2f} h{plain:9.2f} h{plain / ours:7.2f}x")


def main(_: list[str]) -> None:
    cluster = Cluster()
    with Store(Path(DATA.value)) as store:
        print(f"Data: {store.describe()}\nDevice: {device.describe_device()}")
        for name in PRESETS.value:
            compare(presets.find_preset(name), store, cluster)


if __name__ == "__main__":
    app.run(main)
