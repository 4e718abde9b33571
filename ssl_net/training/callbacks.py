"""The callbacks that run between a phase's steps: checks, summaries, validation and checkpoints."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from ssl_net.errors import Stopped, UserError
from ssl_net.progress import progress_bar
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.settings import Phase
from ssl_net.training.stopping import StopRequest, deferred_signals
from ssl_net.training.summaries import Summaries
from ssl_net.training.trainer import Callback, Steps, Trainer
from ssl_net.training.validation import Validator
from ssl_net.training.worker import Worker

SECONDS_BETWEEN_SAVES = 120
_STEPS_PER_SUMMARY = 20
_STEPS_BEFORE_PROFILE, _PROFILED_STEPS = 3, 5


def train_phase(
    worker: Worker,
    folder: PhaseFolder,
    record: PhaseRecord,
    profile: bool,
    on_save: Callable[[], None] = lambda: None,
) -> PhaseRecord:
    """Trains from the record's step to the end of the phase, and returns the last record."""
    phase, trainer = record.phase, worker.trainer(record.phase)
    if record.step:
        folder.resume(record, trainer.state)
    label = f"stage {phase.stage} {phase.name}"

    with contextlib.ExitStack() as stack:
        stop = stack.enter_context(deferred_signals())
        checkpoints = Checkpoints(trainer, folder, record, worker.store.describe(), on_save)
        stack.callback(checkpoints.summaries.close)
        bar = stack.enter_context(progress_bar(label, trainer.steps, "step", record.step))
        validator = Validator(worker.model, phase, worker.store, worker.setup.xla)
        validation = Validation(trainer, validator, checkpoints, stop)
        callbacks = [
            RequireFinite(phase),
            LossCurves(trainer, checkpoints),
            checkpoints,
            validation,
            Progress(bar, checkpoints, trainer.objective.criterion),
        ]
        if profile:
            callbacks.append(Profile(folder.logs, record.step, stack))

        if record.owes_validation:
            validation.run(record.step)
        try:
            worker.fit(phase, record.step, trainer.steps, callbacks, stop)
            # With no steps left, only a validation can have been stopped.
            if not checkpoints.record.done:
                stop.raise_if_asked()
        except Stopped:
            checkpoints.save_latest()
            bar.write(f"{label}: saved at step {checkpoints.record.step}")
            raise
    return checkpoints.record


class RequireFinite(Callback):
    """Ends training at a loss that is not finite. It comes first, so that nothing saves that."""

    def __init__(self, phase: Phase) -> None:
        self._phase = phase

    def after(self, steps: Steps) -> None:
        is_finite = np.isfinite(list(steps.losses.values())).all(axis=0)
        if not is_finite.all():
            raise _not_finite(self._phase, steps.numbers[is_finite.argmin()])


class Checkpoints(Callback):
    """Keeps the phase's folder: it saves by the clock, and whenever it is asked to."""

    def __init__(
        self,
        trainer: Trainer,
        folder: PhaseFolder,
        record: PhaseRecord,
        data_description: str,
        on_save: Callable[[], None],
    ) -> None:
        self.record = record  # The latest record that was saved.
        self._trainer, self._folder, self._step = trainer, folder, record.step
        self._on_save = on_save
        self._saved_at, self._seconds_in_steps = time.perf_counter(), 0.0
        with self.writing():
            self.summaries = Summaries(folder.logs, data_description, record)

    def after(self, steps: Steps) -> None:
        self._step = steps.numbers[-1]
        self._seconds_in_steps += steps.seconds
        # A save would hide a validation that is still to be done.
        if self.is_overdue() and not _is_validated(self._trainer, self._step):
            self.save_latest()

    def is_overdue(self) -> bool:
        """Says whether the last save is too long ago."""
        return time.perf_counter() - self._saved_at > SECONDS_BETWEEN_SAVES

    def save_latest(self) -> None:
        """Saves the latest step, unless it is saved already."""
        if self._step > self.record.step:
            self.save(dataclasses.replace(self.record, step=self._step))

    def save(self, record: PhaseRecord) -> None:
        """Saves the variables under a record of the latest step."""
        now = time.perf_counter()
        seconds = now - self._saved_at
        record = dataclasses.replace(
            record,
            seconds=round(record.seconds + seconds, 1),
            seconds_aside=round(record.seconds_aside + seconds - self._seconds_in_steps, 1),
        )
        self._saved_at, self._seconds_in_steps = now, 0.0
        with self.writing():
            self.summaries.flush()
            self._folder.keep_as_previous(self._folder.read() or self.record)
            self.record = self._folder.save(record, self._trainer.state)
        self._on_save()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Turns a write that fails inside the block into an error that explains it."""
        try:
            yield
        except (OSError, tf.errors.OpError) as error:
            self._folder.prune()
            cause = str(error).strip().splitlines()[-1]
            raise UserError(
                f"cannot save {self._folder.path}, as on a full disk ({cause}); make room, and "
                f"the same command goes on from step {self.record.step}, which is whole"
            ) from error


class LossCurves(Callback):
    """Logs each loss's mean, and the throughput, every few steps and before each validation."""

    def __init__(self, trainer: Trainer, checkpoints: Checkpoints) -> None:
        self._trainer, self._checkpoints = trainer, checkpoints
        self._rows: list[np.ndarray] = []

    def after(self, steps: Steps) -> None:
        seconds = np.full(len(steps.numbers), steps.seconds / len(steps.numbers))
        rows = np.column_stack([*steps.losses.values(), seconds])
        for step, row in zip(steps.numbers, rows, strict=True):
            self._rows.append(row)
            if step % _STEPS_PER_SUMMARY == 0 or _is_validated(self._trainer, step):
                *means, seconds_per_step = np.mean(self._rows, axis=0)
                self._rows.clear()
                metrics = dict(zip(steps.losses, means, strict=True))
                metrics["examples_per_second"] = self._trainer.phase.batch_size / seconds_per_step
                with self._checkpoints.writing():
                    self._checkpoints.summaries.scalars("train", metrics, step)


class Validation(Callback):
    """Validates at the phase's interval and at its end, and saves the best step."""

    def __init__(
        self, trainer: Trainer, validator: Validator, checkpoints: Checkpoints, stop: StopRequest
    ) -> None:
        self._trainer, self._validator = trainer, validator
        self._checkpoints, self._stop = checkpoints, stop

    def limit(self, done: int, count: int) -> int:
        interval = self._trainer.phase.validate_every
        return min(count, interval - done % interval)

    def after(self, steps: Steps) -> None:
        if _is_validated(self._trainer, steps.numbers[-1]):
            self.run(steps.numbers[-1])

    def run(self, step: int) -> None:
        """Validates the latest step. A stop leaves that to the next start."""
        phase, checkpoints = self._trainer.phase, self._checkpoints
        saved = checkpoints.record
        result = self._validator.run(self._stop)
        if result is None:
            checkpoints.save(dataclasses.replace(saved, step=step, owes_validation=True))
            return
        metrics, shown, outcome = result
        if not all(map(math.isfinite, metrics.values())):
            raise _not_finite(phase, step)
        with checkpoints.writing():
            checkpoints.summaries.scalars("validation", metrics, step)
            checkpoints.summaries.examples(shown, outcome, step)
        criterion = self._trainer.objective.criterion
        record = saved.validated(step, self._trainer.steps, metrics, criterion)
        # A GPU validates every few seconds, and would spend much of its time on saving each time.
        is_news = record.best_step == step or record.done or saved.owes_validation
        if is_news or checkpoints.is_overdue():
            checkpoints.save(record)


class Progress(Callback):
    """Moves the progress bar, and shows the best validation result beside it."""

    def __init__(self, bar: tqdm, checkpoints: Checkpoints, criterion: str) -> None:
        self._bar, self._checkpoints, self._criterion = bar, checkpoints, criterion

    def after(self, steps: Steps) -> None:
        if best := self._checkpoints.record.best_validation:
            text = f"best {self._criterion} {best[self._criterion]:.4g}"
            self._bar.set_postfix_str(text, refresh=False)
        self._bar.update(len(steps.numbers))


class Profile(Callback):
    """Traces a few of the first steps for TensorBoard's Profile tab, in a dispatch each."""

    def __init__(self, logs: Path, done: int, cleanup: contextlib.ExitStack) -> None:
        self._logs, self._start = logs, done + _STEPS_BEFORE_PROFILE
        self._profiler = cleanup.enter_context(contextlib.ExitStack())
        self._trace = cleanup.enter_context(contextlib.ExitStack())

    def limit(self, done: int, count: int) -> int:
        if done >= self._start + _PROFILED_STEPS:
            return count
        if done == self._start:
            self._profiler.enter_context(tf.profiler.experimental.Profile(str(self._logs)))
        self._trace.enter_context(tf.profiler.experimental.Trace("train", step_num=done, _r=1))
        return 1

    def after(self, steps: Steps) -> None:
        self._trace.close()
        if steps.numbers[-1] == self._start + _PROFILED_STEPS:
            self._profiler.close()


def _is_validated(trainer: Trainer, step: int) -> bool:
    return step % trainer.phase.validate_every == 0 or step == trainer.steps


def _not_finite(phase: Phase, step: int) -> UserError:
    return UserError(
        f"the loss of {phase.name} is not finite at step {step}, and what was saved before is "
        "untouched; try a lower --learning_rate"
    )
