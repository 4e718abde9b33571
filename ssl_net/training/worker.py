"""A model, its data and its phases' trainers, on one device."""

import dataclasses
from collections.abc import Iterable, Sequence

import tensorflow as tf

from ssl_net.data.batches import Examples, blaming, training_examples
from ssl_net.data.order import TrainingOrder
from ssl_net.data.store import Store
from ssl_net.models import build_model, find_objective
from ssl_net.settings import Architecture, Phase
from ssl_net.training.stopping import StopRequest
from ssl_net.training.trainer import Callback, Trainer


@dataclasses.dataclass(frozen=True)
class Setup:
    """The settings that all of a run's phases are trained with."""

    sizes: Architecture
    seed: int
    fingerprint: str
    precision: str
    xla: bool


class Worker:
    """Trains any phase of one model. `distributed.py` extends it to several devices."""

    def __init__(self, store: Store, setup: Setup) -> None:
        self.store, self.setup = store, setup
        store.keep_in_memory()
        self.model = build_model(setup.sizes, setup.seed, setup.precision)
        self._trainers: dict[Phase, Trainer] = {}

    def trainer(self, phase: Phase) -> Trainer:
        """Returns the phase's trainer, cached so that its step is traced only once."""
        if phase not in self._trainers:
            self._trainers[phase] = self._new_trainer(phase)
        return self._trainers[phase]

    def fit(
        self, phase: Phase, done: int, last: int, callbacks: Sequence[Callback], stop: StopRequest
    ) -> None:
        """Takes the phase's steps after `done` up to `last`, or raises `Stopped` on a request."""
        with blaming(self.store):
            self.trainer(phase).fit(self._feed(phase, done), done, last, [*callbacks, stop])

    def _new_trainer(self, phase: Phase) -> Trainer:
        steps = TrainingOrder(self.store, phase, self.setup.seed).steps
        return Trainer(self.model, phase, steps, self.setup.xla)

    def _feed(self, phase: Phase, done: int) -> Iterable[Examples]:
        has_pictures = find_objective(phase.objective).has_pictures
        examples = training_examples(self.store, phase, self.setup.seed, done, has_pictures)
        if tf.config.get_visible_devices("GPU"):
            return examples.apply(tf.data.experimental.prefetch_to_device("GPU:0", buffer_size=4))
        return examples
