"""Measures a phase's gradients, and whether it can learn, on a single batch."""

import tensorflow as tf

from ssl_net.data.batches import Batch
from ssl_net.models import find_objective
from ssl_net.models.base import Reconstructor
from ssl_net.progress import progress_bar
from ssl_net.settings import Phase
from ssl_net.training.trainer import Trainer


def gradient_norms(model: Reconstructor, phase: Phase, batch: Batch, term: str) -> dict[str, float]:
    """Returns the norm of one loss term's gradient in each network that the phase trains."""
    with tf.GradientTape() as tape:
        outcome = find_objective(phase.objective).compute(model, phase, batch, False)
        loss = tf.reduce_mean(outcome.terms[term])
    weights = {name: model.get_layer(name).trainable_variables for name in phase.learns}
    gradients = tape.gradient(loss, weights)
    return {name: float(tf.linalg.global_norm(gradients[name])) for name in phase.learns}


def overfit(model: Reconstructor, phase: Phase, batch: Batch, steps: int) -> tuple[float, float]:
    """Trains on the one batch, and returns the first and the last loss."""
    update = tf.function(Trainer(model, phase, steps).update, autograph=False)
    losses = []
    with progress_bar(phase.name, steps, "step") as bar:
        for _ in range(steps):
            losses.append(float(update(batch)["loss"]))
            bar.update()
    return losses[0], losses[-1]
