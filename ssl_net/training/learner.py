"""One phase's optimizer and compiled step."""

import tensorflow as tf

from ssl_net.data.batches import Batch
from ssl_net.networks.base import Reconstructor
from ssl_net.settings import Phase
from ssl_net.training import losses
from ssl_net.training.objectives import OBJECTIVES
from ssl_net.training.optimizer import FusedAdam, Muon, learning_rate


class Learner:
    """Updates the networks that a phase learns, under the current `tf.distribute` strategy."""

    def __init__(self, model: Reconstructor, phase: Phase, steps: int, xla: bool = False) -> None:
        self._model, self._phase = model, phase
        self.steps = steps
        self._strategy = tf.distribute.get_strategy()
        self._weights = [
            weight for name in phase.learns for weight in model.get_layer(name).trainable_variables
        ]
        rate = learning_rate(phase, steps)
        self.optimizer = Muon(rate, model.precision) if phase.muon else FusedAdam(rate)
        self.optimizer.build(self._weights)
        self.step = tf.function(self._step, autograph=False, jit_compile=xla)

    @property
    def variables(self) -> list:
        """All that a step changes."""
        learned = self._model.variables_of(self._phase.learns).values()
        return [variable for group in (*learned, self.optimizer.variables) for variable in group]

    def _step(self, batch: Batch) -> dict[str, tf.Tensor]:
        """Takes one step, and returns the global batch's mean of the loss and of each term."""
        shares = self._strategy.run(self._replica_step, (batch,))
        return {name: self._strategy.reduce("sum", shares[name], axis=None) for name in shares}

    def _terms(self, batch: Batch, lane: int) -> dict[str, tf.Tensor]:
        """The loss and its terms, for one of the parts of a batch that can run side by side."""
        phase = self._phase
        part = batch if phase.lanes == 1 else Batch(*(rows[lane :: phase.lanes] for rows in batch))
        outcome = OBJECTIVES[phase.objective].compute(self._model, phase, part, True)
        return {"loss": outcome.loss, **outcome.terms}

    def _replica_step(self, batch: Batch) -> dict[str, tf.Tensor]:
        phase = self._phase
        # Unwatched, the frozen networks cost no gradients of their own.
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([weight.value for weight in self._weights])
            lanes = [self._terms(batch, lane) for lane in range(phase.lanes)]
            # The optimizer adds up the replicas' gradients, so each takes its share of the mean.
            # Bare pictures add to the loss, and leave the labelled examples' weight as it is.
            labelled = phase.batch_size - phase.bare_pictures
            shares = {
                name: tf.add_n([tf.reduce_sum(terms[name]) for terms in lanes]) / labelled
                for name in lanes[0]
            }
            # A penalty, since at the paper's rate a decoupled decay rounds away in float32.
            penalty = tf.zeros([])
            if phase.weight_decay:
                penalty = phase.weight_decay * losses.weight_penalty(self._weights)
            shares["weight_penalty"] = penalty / self._strategy.num_replicas_in_sync
            total = shares["loss"] + shares["weight_penalty"]
        gradients = tape.gradient(total, [weight.value for weight in self._weights])
        self.optimizer.apply(gradients, self._weights)
        return shares
