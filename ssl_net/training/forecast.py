"""How long training will take, from a few trial steps of each phase."""

import datetime
import time
from collections.abc import Mapping

from ssl_net.settings import Phase
from ssl_net.training.stopping import StopRequest
from ssl_net.training.team import Team

# Trying a shorter phase would take much of its length.
_FEWEST_STEPS = 50
_TRIAL_SECONDS, _MOST_TRIAL_STEPS = 0.5, 20


def expected_length(team: Team, steps_done: Mapping[Phase, int]) -> str | None:
    """A line for the user, unless little is left. The trials leave every variable as it was."""
    seconds = {}
    for phase, done in steps_done.items():
        left = team.learner(phase).steps - done
        if left >= _FEWEST_STEPS:
            seconds[phase.name] = left * _seconds_per_step(team, phase)
    if not seconds:
        return None
    parts = ", ".join(f"{name} {_clock(time)}" for name, time in seconds.items())
    return f"about {_clock(sum(seconds.values()))} ({parts})"


def _seconds_per_step(team: Team, phase: Phase) -> float:
    variables = team.learner(phase).variables
    before = [variable.numpy() for variable in variables]

    def trial(steps: int) -> float:
        # The clock starts after the first step, which traces and fills the pipeline.
        ends = [time.perf_counter() for _ in team.steps(phase, 0, steps + 1, StopRequest())]
        return (ends[-1] - ends[0]) / steps

    seconds = trial(1)
    if (steps := min(int(_TRIAL_SECONDS / seconds), _MOST_TRIAL_STEPS)) > 1:
        seconds = trial(steps)
    for variable, values in zip(variables, before, strict=True):
        variable.value.assign(values)
    return seconds


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))
