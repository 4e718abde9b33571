"""The one loop that every phase runs through, as the chief sees it."""

import collections
import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from ssl_net.errors import Stopped, UserError
from ssl_net.progress import progress_bar
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.training.objectives import OBJECTIVES
from ssl_net.training.profiling import traced
from ssl_net.training.stopping import StopRequest, deferred_signals
from ssl_net.training.summaries import Summaries
from ssl_net.training.team import Team
from ssl_net.training.validation import Validator

SECONDS_BETWEEN_SAVES = 120
_STEPS_PER_SUMMARY = 20


def train_phase(team: Team, folder: PhaseFolder, record: PhaseRecord, profile: bool) -> PhaseRecord:
    """Trains from the record's step to the end of the phase, and returns the last record."""
    phase, step = record.phase, record.step
    learner = team.learner(phase)
    if step:
        folder.resume(record, team.model, learner.optimizer)
    criterion = OBJECTIVES[phase.objective].criterion

    with (
        deferred_signals() as stop,
        contextlib.closing(_Keeper(team, folder, record, stop)) as keeper,
        progress_bar(f"stage {phase.stage} {phase.name}", learner.steps, "step", step) as bar,
    ):
        if record.owes_validation:
            keeper.validate(step)
        steps = team.steps(phase, step, learner.steps, stop)
        try:
            for step, terms in traced(steps, folder.logs) if profile else steps:
                keeper.after(step, terms)
                if figures := keeper.record.best_validation:
                    bar.set_postfix_str(f"best {criterion} {figures[criterion]:.4g}", refresh=False)
                bar.update()
        except Stopped:
            keeper.save(step)
            bar.write(f"stage {phase.stage} {phase.name}: saved at step {step}")
            raise
    return keeper.record


class _Keeper:
    """What happens between steps: summaries, validation and checkpoints."""

    def __init__(
        self, team: Team, folder: PhaseFolder, record: PhaseRecord, stop: StopRequest
    ) -> None:
        self.record = record
        self._model, self._folder, self._stop = team.model, folder, stop
        self._learner = team.learner(record.phase)
        self._validator = Validator(team.model, record.phase, team.store)
        self._meter = _Meter(record.phase.batch_size)
        self._saved_at, self._seconds_aside = time.perf_counter(), 0.0
        with self._writing():
            self._summaries = Summaries(folder.logs, team.store.describe(), record)

    def close(self) -> None:
        self._summaries.close()

    def after(self, step: int, terms: dict[str, float]) -> None:
        """Does whatever is due after a step."""
        self._require_finite(terms, step)
        self._meter.add(terms)
        validates = step % self.record.phase.validate_every == 0 or step == self._learner.steps
        if validates or step % _STEPS_PER_SUMMARY == 0:
            with self._writing():
                self._summaries.scalars("train", self._meter.read(), step)
        if validates:
            self.validate(step)
        elif time.perf_counter() - self._saved_at > SECONDS_BETWEEN_SAVES:
            self.save(step)

    def validate(self, step: int) -> None:
        """Validates and saves. A stop leaves the validation to the next start."""
        with self._aside():
            result = self._validator.run(self._stop)
        if result is None:
            self._commit(dataclasses.replace(self.record, step=step, owes_validation=True))
            return
        figures, shown, outcome = result
        self._require_finite(figures, step)
        with self._writing():
            self._summaries.scalars("validation", figures, step)
            self._summaries.examples(shown, outcome, step)
        criterion = OBJECTIVES[self.record.phase.objective].criterion
        self._commit(self.record.validated(step, self._learner.steps, figures, criterion))

    def save(self, step: int) -> None:
        """Saves a step, unless it is the one saved last."""
        if step > self.record.step:
            self._commit(dataclasses.replace(self.record, step=step))

    def _commit(self, record: PhaseRecord) -> None:
        now = time.perf_counter()
        record = dataclasses.replace(
            record,
            seconds=round(record.seconds + now - self._saved_at, 1),
            seconds_aside=round(record.seconds_aside + self._seconds_aside, 1),
        )
        self._saved_at, self._seconds_aside = now, 0.0
        with self._writing():
            self._summaries.flush()
            self._folder.keep_as_previous(self.record)
            self.record = self._folder.save(record, self._model, self._learner.optimizer)

    @contextlib.contextmanager
    def _aside(self) -> Iterator[None]:
        """Times work other than steps."""
        start = time.perf_counter()
        yield
        self._seconds_aside += time.perf_counter() - start
        self._meter.skip(time.perf_counter() - start)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Explains a write that fails."""
        try:
            with self._aside():
                yield
        except (OSError, tf.errors.OpError) as error:
            self._folder.prune()
            cause = str(error).strip().splitlines()[-1]
            raise UserError(
                f"cannot save {self._folder.path}, as on a full disk ({cause}); make room, and "
                f"the same command goes on from step {self.record.step}, which is whole"
            ) from error

    def _require_finite(self, figures: dict[str, float], step: int) -> None:
        if not all(map(math.isfinite, figures.values())):
            raise UserError(
                f"the loss of {self.record.phase.name} is not finite at step {step}, and what was "
                "saved before is untouched; try a lower --learning_rate"
            )


class _Meter:
    """The mean of each term, and the steps' throughput, since it was last read."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._terms: dict[str, list[float]] = collections.defaultdict(list)
        self._since = time.perf_counter()

    def add(self, terms: dict[str, float]) -> None:
        for name, value in terms.items():
            self._terms[name].append(value)

    def skip(self, seconds: float) -> None:
        self._since += seconds

    def read(self) -> dict[str, float]:
        now = time.perf_counter()
        figures = {name: float(np.mean(values)) for name, values in self._terms.items()}
        examples = len(self._terms["loss"]) * self._batch_size
        figures["examples_per_second"] = examples / (now - self._since)
        self._terms.clear()
        self._since = now
        return figures
