"""A trace of a few steps, for TensorBoard's Profile tab."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import tensorflow as tf

Step = TypeVar("Step")

_WARM_UP_STEPS, _TRACED_STEPS = 3, 5


def traced(steps: Iterator[Step], logs: Path) -> Iterator[Step]:
    """Passes on every step, and records a few of the first in `logs`."""
    yield from itertools.islice(steps, _WARM_UP_STEPS)
    with tf.profiler.experimental.Profile(str(logs)):
        for number in range(_TRACED_STEPS):
            with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
                yield from itertools.islice(steps, 1)
    yield from steps
