"""Notices that the code of a phase's loss or networks is no longer what it was trained with.

A phase records digests of its source, and what it computes for a fixed batch with fixed weights.
The digests say what was edited. The numbers say whether the edit changes the result, so that a
rewrite which computes the same costs no run.
"""

import dataclasses
import functools
import math
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ssl_net import seeds
from ssl_net.data.batches import Batch
from ssl_net.errors import UserError
from ssl_net.geometry.camera import rotations_at
from ssl_net.models import build_model, find_objective
from ssl_net.models.base import Outcome, Reconstructor
from ssl_net.models.naming import parts_of
from ssl_net.runs.phase_folder import Code
from ssl_net.runs.source_digests import source_digests
from ssl_net.settings import Architecture, Phase

USE_OF_CAMERAS = "the use of cameras"
_GRADIENT, _FIRST_WEIGHTS = "gradient in", "first weights of"
# Between machines, rounding can choose other nearest points, and so moves a gradient more.
_TOLERANCES = {_GRADIENT: 2e-2, _FIRST_WEIGHTS: 0.1}
_TOLERANCE_OF_TERMS = 1e-4
_MOST_NAMED = 3

_trials: dict[tuple, dict[str, float]] = {}


class CodeChange(NamedTuple):
    """The definitions that were edited, and the results that differ for it, both as phrases."""

    edited: str
    differing: str


class OtherCodeError(UserError):
    """A saved phase was trained with code that computed something else."""

    def __init__(self, run_dir: Path, phase: Phase, change: CodeChange) -> None:
        self.stage = phase.stage
        self.finding = (
            f"{phase.name} in {run_dir} was trained with other code: {change.edited} changed, "
            f"and with it {change.differing}"
        )
        super().__init__(
            f"{self.finding}; undo that, use another --run_dir, or train anew with "
            f"--stage={phase.stage} --restart (or give --same_code, if it does compute the same)"
        )


def code_of(model: Reconstructor, phase: Phase) -> Code:
    """Returns the record of a phase's code as it is now."""
    digests = digests_of(model, phase)
    # The schedule has no part in a single batch, so phases that differ only in it share a trial.
    phase = dataclasses.replace(phase, steps=1, epochs=0, learning_rate=1, validate_every=1)
    if (case := (model.sizes, phase, frozenset(digests.items()))) not in _trials:
        _trials[case] = _trial(model, phase)
    return Code(digests, _trials[case])


def change_since(recorded: Code, model: Reconstructor, phase: Phase) -> CodeChange | None:
    """Returns how the phase's code differs from the recorded one, if it does."""
    digests = digests_of(model, phase)
    names = sorted(recorded.digests | digests, key=lambda name: name not in recorded.digests)
    if not (edited := [n for n in names if recorded.digests.get(n) != digests.get(n)]):
        return None
    before, now = recorded.trial, code_of(model, phase).trial

    def differs(name: str) -> bool:
        tolerance = _TOLERANCES.get(name.rpartition(" ")[0], _TOLERANCE_OF_TERMS)
        old, new = before.get(name, math.nan), now.get(name, math.nan)
        return not math.isclose(old, new, rel_tol=tolerance)

    return CodeChange(_listed(edited), _listed(list(filter(differs, before | now))))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def digests_of(model: Reconstructor, phase: Phase) -> dict[str, str]:
    """Returns the digests of the source that a phase's objective and networks reach."""
    roots = [find_objective(phase.objective).compute]
    for name in phase.networks:
        parts = [part for _, part in parts_of(model.get_layer(name))]
        roots += [type(part) for part in parts if isinstance(part, keras.layers.Layer)]
        roots += model.code_of(name)
    # The model's class makes every network, and an edit to one that the phase lacks is no change.
    return source_digests(roots, alone=type(model).__mro__)


@functools.lru_cache(1)
def _float32_copy(original: Reconstructor) -> tuple[Reconstructor, dict[str, list[np.ndarray]]]:
    """Returns another model of the same architecture, and each of its networks' first weights."""
    model = build_model(original.sizes)
    return model, {name: [v.numpy() for v in group] for name, group in model.variables_of().items()}


def _trial(original: Reconstructor, phase: Phase) -> dict[str, float]:
    """Returns each term of the loss, and the size of each network's gradient and first weights."""
    results = {}
    with tf.device("CPU:0"):
        model, first_weights = _float32_copy(original)
        for name, variables in model.variables_of(phase.networks).items():
            kernels = [values for values in first_weights[name] if values.ndim > 1]
            results[f"{_FIRST_WEIGHTS} {name}"] = tf.linalg.global_norm([*kernels, 0.0])
            for position, variable in enumerate(variables):
                variable.assign(_fixed(first_weights[name][position], name, position))
        objective, batch = find_objective(phase.objective), _batch(model.sizes, phase)
        cameras = [batch.rotations, batch.translations]
        with tf.GradientTape() as tape:
            tape.watch(cameras)
            outcome = objective.compute(model, phase, batch, True)
        _require_usable(outcome, objective.criterion, phase)
        for name, values in {**outcome.terms, "loss": outcome.loss}.items():
            results[name] = tf.reduce_sum(values)
        weights = {
            n.name: n.trainable_variables for n in model.layers if n.name not in phase.frozen
        }
        by_network, by_camera = tape.gradient(outcome.loss, (weights, cameras))
        results[USE_OF_CAMERAS] = any(gradient is not None for gradient in by_camera)
        for name, gradients in by_network.items():
            is_used = any(gradient is not None for gradient in gradients)
            if is_used != (name in phase.learns):
                fault = "neither learns nor freezes" if is_used else "learns"
                depends = "depends" if is_used else "does not depend"
                raise UserError(f"{phase.name} {fault} {name}, on which its loss {depends}")
            if is_used:
                results[f"{_GRADIENT} {name}"] = tf.linalg.global_norm(gradients)
    # JSON holds no NaN.
    return {name: float(np.nan_to_num(float(value))) for name, value in results.items()}


def _require_usable(outcome: Outcome, criterion: str, phase: Phase) -> None:
    """Refuses, before any training, the mistakes that are easy to make in a new objective."""
    subject = f"the objective {phase.objective}"
    if not isinstance(outcome, Outcome):
        raise UserError(f"{subject} must return a ssl_net.models.base.Outcome")
    for name, values in {**outcome.terms, "loss": outcome.loss}.items():
        if values.shape != [2]:
            raise UserError(f"{subject} must give one value of {name} for each example, (B,)")
    if criterion not in {"loss", *outcome.terms, *(() if outcome.points is None else ["cd"])}:
        raise UserError(
            f"{subject} gives nothing to measure {criterion} on; return its points, or wrap it in "
            "an Objective with another criterion"
        )


def _fixed(first: np.ndarray, network: str, position: int) -> np.ndarray:
    """Returns values for a variable that are not zero and owe nothing to Keras' random numbers."""
    noise = seeds.stream("trial", network, position).random(first.shape, np.float32)
    if first.ndim > 1:
        return (noise - 0.5) * math.sqrt(24 / math.prod(first.shape[:-1]))
    return first + 0.1 * noise if first.dtype.kind == "f" else first


def _batch(sizes: Architecture, phase: Phase) -> Batch:
    """Returns two examples: noisy discs, with random clouds and cameras."""
    rng, side = seeds.stream("trial"), sizes.picture_size
    radii = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    alphas = np.clip(8 * (np.array([0.5, 0.7])[:, None, None] - radii), 0, 1)[..., None]
    floats = {
        "pictures": alphas * rng.random((2, side, side, 3)),
        "alphas": alphas,
        "clouds": rng.uniform(-0.3, 0.3, (2, sizes.points, 3)),
        "rotations": rotations_at(np.array([0.7, 2.9]), np.array([0.45, 0.5])),
        "translations": np.array([[0, 0, 1.3], [0, 0, 1.6]]),
        "focal_lengths": np.full(2, 1.2 * side),
    }
    return Batch(
        views=tf.range(2, dtype=tf.int64),
        has_cloud=tf.constant([True, not phase.bare_pictures]),
        objects=tf.range(2, dtype=tf.int64),
        first_points=tf.constant([0, 7], tf.int64),
        **{name: tf.constant(values, tf.float32) for name, values in floats.items()},
    )
