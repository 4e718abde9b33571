"""Times the trainer with a network that does nothing, so that only the feed and the host count.

python benchmarks/feed.py --data=x.h5

Everything else is as in training: augmentation, the optimizer, summaries and the progress bar.
"""

import dataclasses
import math
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
from absl import app, flags

from ssl_net.commands.runner import start_tensorflow

start_tensorflow()

import tensorflow as tf

from ssl_net.data.batches import Batch, Examples
from ssl_net.data.store import Store, accept_edits
from ssl_net.models.base import Objective, Outcome
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.presets import PAPER, QUICK, SMALL
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.settings import Phase
from ssl_net.training import callbacks, device
from ssl_net.training.trainer import Steps
from ssl_net.training.worker import Setup, Worker

DATA = flags.DEFINE_string("data", None, "A data set that fits in memory.", required=True)
STEPS = flags.DEFINE_integer("steps", 4000, "For each timing, of which the second half counts.")

SHAPENET_MODELS = 35_022


def do_nothing(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Returns a trivial loss that reads one number of each input, so the whole batch is made."""
    glance = batch.pictures[:, 0, 0, 0] + batch.alphas[:, 0, 0, 0] + batch.clouds[:, 0, 0]
    dense = model.pose_layer.dense
    return Outcome(glance * dense.kernel[0, 0] * dense.bias[0], {})


NOTHING = Objective(do_nothing, "loss")


class OneExample(Worker):
    """Repeats its first batch at every step, so that the feed costs almost nothing."""

    def _feed(self, phase: Phase, done: int) -> Iterable[Examples]:
        return tf.data.Dataset.from_tensors(next(iter(super()._feed(phase, done)))).repeat()


def megabytes() -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(data: Path, phase: Phase, kind: type[Worker] = Worker) -> tuple[float, float, float]:
    """Returns the seconds a step in the second half, and the megabytes at its start and its end."""
    # Steps without a feed are so short that a few dispatches would take them all.
    count = STEPS.value * (10 if kind is OneExample else 1)
    nothing: dict = {"objective": "__main__:NOTHING", "learns": ("pose_layer",), "frozen": ()}
    length: dict = {"steps": count, "validate_every": count, "validation_views": 1}
    phase = Phase(**vars(phase) | nothing | length)
    marks: list[tuple[int, float, float]] = []
    # Under XLA, the host does for a step what it does for a GPU's: it starts one program.
    xla = kind is OneExample or bool(tf.config.get_visible_devices("GPU"))

    def mark(self: callbacks.Progress, steps: Steps) -> None:
        if count / 2 <= steps.numbers[-1] < count:
            marks.append((steps.numbers[-1], time.perf_counter(), megabytes()))

    callbacks.Progress.after = mark  # type: ignore[method-assign]
    with Store(data) as store, tempfile.TemporaryDirectory() as run_dir:
        worker = kind(store, Setup(QUICK.architecture, 0, store.fingerprint, "float32", xla))
        folder = PhaseFolder(Path(run_dir), phase.name)
        callbacks.train_phase(worker, folder, PhaseRecord(phase, "", {}), profile=False)
    steps, seconds, _ = np.subtract(marks[-1], marks[0])
    return seconds / steps, marks[0][2], marks[-1][2]


def enlarge(data: Path, large: Path) -> None:
    """Repeats a data set's models up to ShapeNet's number. The copies share their PNG files."""
    with h5py.File(shutil.copyfile(data, large), "r+") as file:
        copies = math.ceil(SHAPENET_MODELS / (file["models/split"].asstr()[:] == "train").sum())
        for column in (*file["models"].values(), *file["views"].values()):
            rows = column[:]
            column.resize(copies * len(rows), axis=0)
            for copy in range(1, copies):
                column[copy * len(rows) : (copy + 1) * len(rows)] = rows
    accept_edits(large)


def main(_: list[str]) -> None:
    data, joint = Path(DATA.value), PAPER.phases[-1]
    print(f"Device: {device.describe_device()}")
    for name, phase in (("as `paper`", joint), ("augmented as `small`", SMALL.phases[-1])):
        print(f"In memory, {name}: {phase.batch_size / measure(data, phase)[0]:,.0f} views/s")
    seconds = measure(data, dataclasses.replace(joint, batch_size=1), OneExample)[0]
    print(f"The host, for a step of one resident example: {1e3 * seconds:.3f} ms")
    with tempfile.TemporaryDirectory() as folder:
        enlarge(data, large := Path(folder, "large.h5"))
        seconds, before, after = measure(large, joint)
        with Store(large) as store:
            views = store.view_counts[store.models_in("train")].sum()
    print(
        f"From the disk, {views:,} training views: {joint.batch_size / seconds:,.0f} views/s; "
        f"{before:.0f} MB halfway and {after:.0f} MB at the end"
    )


if __name__ == "__main__":
    app.run(main)
