"""The one loop that every phase runs through."""

import collections
import contextlib
import math
import time

import numpy as np

from ssl_net.data.batches import checked, training_batches
from ssl_net.data.order import TrainingOrder
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.networks.model import SSLNet
from ssl_net.progress import progress_bar
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.training.learner import Learner
from ssl_net.training.objectives import OBJECTIVES
from ssl_net.training.summaries import Summaries
from ssl_net.training.validation import Validator

_STEPS_PER_SUMMARY = 20


def train_phase(
    model: SSLNet, folder: PhaseFolder, record: PhaseRecord, store: Store, seed: int
) -> PhaseRecord:
    """Trains from the record's step to the end of the phase, and returns the last record."""
    phase = record.phase
    objective = OBJECTIVES[phase.objective]
    steps = TrainingOrder(store, phase, seed).steps
    learner = Learner(model, phase, steps)
    if record.step:
        folder.resume(record, model, learner.optimizer)
    validator = Validator(model, phase, store)
    batches = training_batches(store, phase, seed, record.step, objective.has_pictures)
    batches = learner.strategy.experimental_distribute_dataset(batches)

    with (
        contextlib.closing(Summaries(folder.logs, store.describe())) as summaries,
        progress_bar(f"stage {phase.stage} {phase.name}", steps, "step", record.step) as bar,
    ):
        meter = _Meter(phase.batch_size)
        last_saved = time.perf_counter()
        for step, batch in enumerate(checked(store, batches), start=record.step + 1):
            terms = {name: float(value) for name, value in learner.step(batch).items()}
            _require_finite(terms, record, step)
            meter.add(terms)
            bar.update()

            validates = step % phase.validate_every == 0 or step == steps
            if validates or step % _STEPS_PER_SUMMARY == 0:
                summaries.scalars("train", meter.read(), step)
            if validates:
                figures, shown, outcome = validator.run()
                _require_finite(figures, record, step)
                summaries.scalars("validation", figures, step)
                summaries.examples(shown, outcome, step)
                seconds, last_saved = time.perf_counter() - last_saved, time.perf_counter()
                record = record.after(step, steps, figures, objective.criterion, seconds)
                record = folder.save(record, model, learner.optimizer)
                criterion = objective.criterion
                bar.set_postfix_str(f"val {criterion} {figures[criterion]:.4g}", refresh=False)
                meter = _Meter(phase.batch_size)
    return record


def _require_finite(figures: dict[str, float], record: PhaseRecord, step: int) -> None:
    if not all(map(math.isfinite, figures.values())):
        raise UserError(
            f"the loss of {record.phase.name} is not finite at step {step}, and what was saved "
            "before is untouched; try a lower --learning_rate"
        )


class _Meter:
    """The mean of each term, and the throughput, since it was last read."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._terms: dict[str, list[float]] = collections.defaultdict(list)
        self._since = time.perf_counter()

    def add(self, terms: dict[str, float]) -> None:
        for name, value in terms.items():
            self._terms[name].append(value)

    def read(self) -> dict[str, float]:
        now = time.perf_counter()
        figures = {name: float(np.mean(values)) for name, values in self._terms.items()}
        examples = len(self._terms["loss"]) * self._batch_size
        figures["examples_per_second"] = examples / (now - self._since)
        self._terms.clear()
        self._since = now
        return figures
