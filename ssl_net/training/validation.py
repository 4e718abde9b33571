"""Scores a phase on validation views."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from ssl_net.data.batches import Batch, Examples, plain_examples, to_batch
from ssl_net.data.order import spread_views
from ssl_net.data.store import Store
from ssl_net.evaluation import protocol
from ssl_net.evaluation.methods import Answer
from ssl_net.evaluation.scoring import aligned
from ssl_net.geometry.camera import degrees_between
from ssl_net.geometry.silhouettes import iou, project_silhouettes
from ssl_net.models import find_objective
from ssl_net.models.base import Outcome, Reconstructor
from ssl_net.settings import Phase
from ssl_net.training.stopping import StopRequest

_LARGEST_BATCH = 32
_SCORING_THREADS = 3


class Validator:
    """Runs a phase's objective, without learning, on the same validation views each time."""

    def __init__(self, model: Reconstructor, phase: Phase, store: Store, xla: bool) -> None:
        objective = find_objective(phase.objective)
        self._store, self._batch_size = store, min(phase.batch_size, _LARGEST_BATCH)
        per_model = None if objective.has_pictures else 1
        self._views = spread_views(store, "val", phase.validation_views, per_model)

        def compute(examples: Examples) -> tuple[Batch, Outcome]:
            batch = to_batch(examples)
            return batch, objective.compute(model, phase, batch, False)

        self._compute = tf.function(
            compute, autograph=False, reduce_retracing=True, jit_compile=xla
        )

    def run(self, stop: StopRequest) -> tuple[dict[str, float], Batch, Outcome] | None:
        """Returns each metric's mean over the categories, and the first batch with its outcome.

        It returns None if it was asked to stop.
        """
        rows = []
        shown: tuple[Batch, Outcome] | None = None
        # The host scores batches while the device works on the next ones.
        with ThreadPoolExecutor(_SCORING_THREADS) as pool:
            for examples in plain_examples(self._store, self._views, self._batch_size):
                if stop:
                    return None
                computed = self._compute(examples)
                shown = shown or computed
                rows.append(pool.submit(self._measure, *computed))
                if len(rows) > _SCORING_THREADS:
                    rows[-_SCORING_THREADS - 1].result()
        assert shown is not None

        categories = self._store.categories[self._store.models_of(self._views)]
        joined = protocol.join([row.result() for row in rows])
        metrics = {name: protocol.category_mean(joined[name], categories) for name in joined}
        if "rotation_degrees" in joined:
            metrics["rotation_degrees"] = float(np.median(joined["rotation_degrees"]))
        return metrics, *shown

    def _measure(self, batch: Batch, outcome: Outcome) -> dict[str, np.ndarray]:
        values = {
            name: term.numpy() for name, term in {"loss": outcome.loss, **outcome.terms}.items()
        }
        if outcome.points is not None:
            answer = Answer(batch.views.numpy(), outcome.points.numpy())
            values["cd"] = protocol.chamfer_score(*aligned(answer, self._store, seed=0))
        if outcome.pose is not None:
            values["rotation_degrees"] = degrees_between(outcome.pose[0], batch.rotations)
        if outcome.silhouettes is not None:
            silhouettes = batch.silhouettes.numpy()
            values["iou_recovered"] = iou(outcome.silhouettes, silhouettes)
        if outcome.silhouettes is not None and outcome.points is not None:
            # The learned renderer can be fooled; a projection cannot.
            pose = outcome.pose or (batch.rotations, batch.translations)
            scenes = (part.numpy() for part in (outcome.points, *pose, batch.focal_lengths))
            projected = project_silhouettes(*scenes, size=self._store.picture_size)
            values["iou_projected"] = iou(projected, silhouettes)
        return values
