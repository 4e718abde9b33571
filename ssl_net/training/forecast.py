"""Estimates how long training will take, from a few trial steps of each phase."""

import datetime
from collections.abc import Mapping

from ssl_net.settings import Phase
from ssl_net.training.stopping import StopRequest
from ssl_net.training.trainer import Callback, Steps
from ssl_net.training.worker import Worker

# Trying a shorter phase would take much of its length.
_FEWEST_STEPS = 50
_TRIAL_SECONDS, _MOST_TRIAL_STEPS = 0.5, 20


def expected_length(worker: Worker, steps_done: Mapping[Phase, int]) -> str | None:
    """Returns a line for the user, unless little is left. The trials leave the model as it was."""
    seconds = {}
    for phase, done in steps_done.items():
        left = worker.trainer(phase).steps - done
        if left >= _FEWEST_STEPS:
            seconds[phase.name] = left * seconds_per_step(worker, phase)
    if not seconds:
        return None
    parts = ", ".join(f"{name} {_clock(time)}" for name, time in seconds.items())
    return f"about {_clock(sum(seconds.values()))} ({parts})"


def seconds_per_step(worker: Worker, phase: Phase) -> float:
    """Times a few steps of a phase, and then undoes them."""
    variables = worker.trainer(phase).variables
    before = [variable.numpy() for variable in variables]

    def trial(steps: int) -> float:
        stopwatch = Stopwatch()
        worker.fit(phase, 0, steps + 1, [stopwatch], StopRequest())
        return stopwatch.seconds / steps

    seconds = trial(1)
    if (steps := min(int(_TRIAL_SECONDS / seconds), _MOST_TRIAL_STEPS)) > 1:
        seconds = trial(steps)
    for variable, values in zip(variables, before, strict=True):
        variable.value.assign(values)
    return seconds


class Stopwatch(Callback):
    """Adds up the time of all steps but the first, which traces and fills the feed."""

    seconds = 0.0

    def after(self, steps: Steps) -> None:
        if steps.numbers[0] > 1:
            self.seconds += steps.seconds


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))
