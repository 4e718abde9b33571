"""Scores a method's clouds and poses, view by view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.methods import Answer, CloudSource, TrueSurface
from ssl_net.evaluation.protocol import PAPER, Case, Protocol, align, farthest_points, join, scores
from ssl_net.geometry.camera import degrees_between
from ssl_net.progress import progress_bar
from ssl_net.settings import SCORED_POINTS

_FLOOR_BATCH_SIZE = 64


class Scores(NamedTuple):
    """N cases, and a column (N,) for each metric."""

    cases: Sequence[Case]
    columns: dict[str, np.ndarray]

    @property
    def categories(self) -> np.ndarray:
        """Returns each case's category (N,)."""
        return np.array([case[0] for case in self.cases])


def score_method(
    method: CloudSource,
    views: np.ndarray,
    seed: int,
    batch_size: int,
    journal: Journal,
    protocol: Protocol = PAPER,
) -> Scores:
    """Returns the protocol's metrics for each view and, if the method gives a pose, its errors."""
    try:
        with progress_bar("score", len(views), "view", journal.done) as bar:
            for answer in method.answers(views[journal.done :], batch_size):
                journal.add(_score(answer, method.store, seed, protocol))
                bar.update(len(answer.views))
    finally:
        journal.save()
    return Scores(method.store.names_of(views), journal.columns())


def score_floor(
    store: Store, views: np.ndarray, seed: int, protocol: Protocol = PAPER
) -> Scores | None:
    """Returns what another sample of the true surface scores, once for each model of the views.

    Above 1024 points the data set has no second sample, and the result is None.
    """
    if protocol.points > SCORED_POINTS:
        return None
    views = store.first_views[np.unique(store.models_of(views))]
    rows = []
    with progress_bar("sampling floor", len(views), "model") as bar:
        for answer in TrueSurface(store).answers(views, _FLOOR_BATCH_SIZE):
            rows.append(_score(answer, store, seed, protocol))
            bar.update(len(answer.views))
    return Scores(store.names_of(views), join(rows))


def aligned(
    answer: Answer, store: Store, seed: int, protocol: Protocol = PAPER
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the answer's clouds and their targets as they are scored, both (B, P, 3)."""
    targets = _targets(store, store.models_of(answer.views), protocol.points)
    return align(answer.clouds, targets, store.names_of(answer.views), seed, protocol)


def _targets(store: Store, models: np.ndarray, points: int) -> np.ndarray:
    """Returns (B, points, 3) of the 1024-point ground truth or, for more, of the larger cloud."""
    clouds = store.truths(models) if points <= SCORED_POINTS else store.clouds(models)
    if (held := clouds.shape[1]) < points:
        raise UserError(
            f"{store.path} holds {held} points of each model; give --points={held} or fewer, "
            f"or prepare the data with --points={points}"
        )
    return clouds if held == points else farthest_points(clouds, points)


def _score(answer: Answer, store: Store, seed: int, protocol: Protocol) -> dict[str, np.ndarray]:
    row = scores(*aligned(answer, store, seed, protocol), protocol)
    if answer.pose and store.has_cameras:
        rotations, translations = store.poses(answer.views)
        row["rotation_degrees"] = degrees_between(answer.pose[0], rotations)
        row["translation"] = np.linalg.norm(answer.pose[1] - translations, axis=1)
    return row
