"""The gradient tape, the update and the loop that every phase runs through."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ssl_net.data.batches import Batch, Examples, to_batch
from ssl_net.models import find_objective
from ssl_net.models.base import Reconstructor
from ssl_net.runs.checkpoints import Groups, groups_of
from ssl_net.settings import Phase
from ssl_net.training.optimizers import FusedAdam, Muon, learning_rate

# Python hands the device this much work at a time, and so answers Ctrl-C about this soon.
SECONDS_PER_DISPATCH = 0.25


class Steps(NamedTuple):
    """The steps that one call to the device, a dispatch, has taken, with their losses."""

    numbers: range  # A phase's first step is number 1.
    losses: dict[str, np.ndarray]  # The loss and each of its terms, with a value for each step.
    seconds: float


class Callback:
    """Does something between dispatches. It ends training by raising an exception."""

    def limit(self, done: int, count: int) -> int:
        """Returns how many of `count` steps may follow step `done` in one dispatch."""
        return count

    def after(self, steps: Steps) -> None:
        """Reacts to the steps that were just taken."""


class Trainer:
    """Updates the networks that a phase learns, under the current `tf.distribute` strategy."""

    def __init__(self, model: Reconstructor, phase: Phase, steps: int, xla: bool = False) -> None:
        self.model, self.phase, self.steps = model, phase, steps
        self.objective = find_objective(phase.objective)
        self._strategy = tf.distribute.get_strategy()
        self._weights = [
            weight for name in phase.learns for weight in model.get_layer(name).trainable_variables
        ]
        rate = learning_rate(phase, steps)
        self.optimizer = Muon(rate, model.precision) if phase.muon else FusedAdam(rate)
        self.optimizer.build(self._weights)
        self.step = tf.function(self._step, autograph=False, jit_compile=xla)
        self._dispatch = tf.function(self.take_steps, autograph=False)
        self._loss_names: list[str] = []

    @property
    def state(self) -> Groups:
        """All the variables that a step changes, by name: the networks' and the optimizer's."""
        learned = groups_of(self.model, self.phase.learns)
        names = {
            id(average): f"{network}-{name}-{kind}"
            for network, group in learned.items()
            for name, weight in group.items()
            if weight.trainable
            for kind, average in self.optimizer.averages_of(weight).items()
        }
        own = {names.get(id(v), v.name): v for v in self.optimizer.variables}
        return {**learned, "optimizer": own}

    @property
    def variables(self) -> list[keras.Variable]:
        """The variables of `state`, in a list."""
        return [variable for group in self.state.values() for variable in group.values()]

    def fit(
        self, feed: Iterable[Examples], done: int, last: int, callbacks: Sequence[Callback] = ()
    ) -> None:
        """Takes the steps after `done` up to `last`. `feed` is a dataset of their examples."""
        examples, count = iter(feed), 1
        try:
            while done < last:
                count = min(count, last - done)
                for callback in callbacks:
                    count = callback.limit(done, count)
                start = time.perf_counter()
                table = self._dispatch(examples, np.array(count, np.int32)).numpy()
                seconds = time.perf_counter() - start
                columns = dict(zip(self._loss_names, table.T, strict=True))
                for callback in callbacks:
                    callback.after(Steps(range(done + 1, done + count + 1), columns, seconds))
                done += count
                count = max(1, int(count * SECONDS_PER_DISPATCH / seconds))
        finally:
            # A traceback would keep the feed's threads alive.
            del examples

    def take_steps(self, examples: Iterator[Examples], count: tf.Tensor) -> tf.Tensor:
        """Returns a row of losses for each step. Once traced, this loop runs without Python."""

        def take_one(index: tf.Tensor, rows: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            named = self.step(next(examples))
            self._loss_names = list(named)
            return index + 1, rows.write(index, tf.stack(list(named.values())))

        start = (0, tf.TensorArray(tf.float32, count))
        _, rows = tf.while_loop(lambda i, _: i < count, take_one, start, parallel_iterations=1)
        return rows.stack()

    def _step(self, examples: Examples) -> dict[str, tf.Tensor]:
        """Takes one step, and returns the global batch's mean of the loss and of each term."""
        shares = self._strategy.run(lambda own: self.update(to_batch(own)), (examples,))
        return {name: self._strategy.reduce("sum", shares[name], axis=None) for name in shares}

    def update(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Learns from one device's share of a batch, and returns its share of the mean losses."""
        phase, weights = self.phase, [weight.value for weight in self._weights]
        # Unwatched, the frozen networks cost no gradients of their own.
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(weights)
            parts = [self._losses(batch, number) for number in range(phase.lanes)]
            # The optimizer adds up the replicas' gradients, so each takes its share of the mean.
            # Unlabelled images add to the loss, and leave the labelled examples' weight as it is.
            labelled = phase.batch_size - phase.bare_pictures
            shares = {
                name: tf.add_n([tf.reduce_sum(terms[name]) for terms in parts]) / labelled
                for name in parts[0]
            }
            # A penalty, since at the paper's rate a decoupled decay rounds away in float32.
            penalty = tf.zeros([])
            if phase.weight_decay:
                penalty = phase.weight_decay * weight_penalty(self._weights)
            shares["weight_penalty"] = penalty / self._strategy.num_replicas_in_sync
            total = shares["loss"] + shares["weight_penalty"]
        self.optimizer.apply(tape.gradient(total, weights), self._weights)
        return shares

    def _losses(self, batch: Batch, number: int) -> dict[str, tf.Tensor]:
        """Returns the loss and its terms for one of the micro-batches that run side by side."""
        phase = self.phase
        part = (
            batch if phase.lanes == 1 else Batch(*(rows[number :: phase.lanes] for rows in batch))
        )
        outcome = self.objective.compute(self.model, phase, part, True)
        return {"loss": outcome.loss, **outcome.terms}


def weight_penalty(variables: Iterable[keras.Variable]) -> tf.Tensor:
    """Returns half the sum of the squared kernels, without biases and batch-norm parameters."""
    kernels = [variable.value for variable in variables if len(variable.shape) > 1]
    return tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels])
