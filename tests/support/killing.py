"""Kills training runs, and compares what two runs have saved and logged."""

import collections
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ssl_net.models.paper.presets import QUICK

# Frequent saves, so that many kills land in one.
_OFTEN = [
    f"--set={phase.name}.{setting}"
    for phase in QUICK.phases
    for setting in ("validate_every=6", "validation_views=4")
]


def train_command(data: Path, *flags: str) -> list[str]:
    """Without its --run_dir."""
    tiny = ["--preset=quick", "--batch_size=8", *_OFTEN]
    return [sys.executable, "-m", "ssl_net", "train", f"--data={data}", *tiny, *flags]


def kill_once(command: Sequence[str], run_dir: Path, rng: random.Random, most_changes: int) -> str:
    """Starts the command, kills it once its files have changed a few times, and says when."""
    process = subprocess.Popen(
        [*command, f"--run_dir={run_dir}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    seen, changes_left = _files(run_dir), rng.randint(1, most_changes)
    while changes_left and process.poll() is None:
        time.sleep(0.001)
        seen, before = _files(run_dir), seen
        changes_left -= seen != before
    time.sleep(rng.choice([0, rng.uniform(0, 0.05), rng.uniform(0, 1)]))
    process.kill()
    if process.wait() != -9:
        raise RuntimeError(f"the run ended by itself, with status {process.returncode}")

    records = {path.parent: json.loads(path.read_text()) for path in run_dir.glob("*/*/phase.json")}
    if any(_is_unsaved(path, records) for path in run_dir.glob("phases/*/*")):
        return "in a save"
    return "between phases" if all(r["done"] for r in records.values()) else "in a phase"


def _files(run_dir: Path) -> list[str]:
    return sorted(name for _, _, names in os.walk(run_dir / "phases") for name in names)


def _is_unsaved(path: Path, records: dict[Path, dict]) -> bool:
    step = path.name.removeprefix("step-").partition(".")[0].removesuffix("_temp")
    saved = records.get(path.parent, {"step": 0})["step"]
    return path.suffix == ".partial" or (step.isdigit() and int(step) > saved)


def saved_variables(run_dir: Path) -> dict[str, np.ndarray]:
    """Every variable of each phase's best and latest checkpoints, the optimizer's included."""
    import tensorflow as tf

    variables = {}
    for path in run_dir.glob("phases/*/phase.json"):
        record = json.loads(path.read_text())
        for step in {record["step"], record["best_step"]}:
            reader = tf.train.load_checkpoint(str(path.parent / f"step-{step}"))
            for name in reader.get_variable_to_shape_map():
                if "VARIABLE_VALUE" in name:
                    variables[f"{path.parent.name}/{step}/{name}"] = reader.get_tensor(name)
    return variables


def steps_logged(logs: Path) -> dict[str, list[int]]:
    """The step of every event in a phase's files, by tag. Unlike TensorBoard, it drops none."""
    import tensorflow as tf

    steps = collections.defaultdict(list)
    for path in logs.glob("events.*.v2"):
        for event in tf.compat.v1.train.summary_iterator(str(path)):
            for value in event.summary.value:
                steps[value.tag].append(event.step)
    return {tag: sorted(found) for tag, found in steps.items()}


def differences(run_dir: Path, other: Path) -> list[str]:
    """The variables that differ in any bit, and the logs that differ in any step."""
    ours, theirs = (
        {
            **{name: values.tobytes() for name, values in saved_variables(run).items()},
            **{f"logs/{logs.name}": steps_logged(logs) for logs in run.glob("logs/*")},
        }
        for run in (run_dir, other)
    )
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
