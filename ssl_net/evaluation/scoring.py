"""Scores a method's answers, view by view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssl_net.data.store import Store
from ssl_net.evaluation import protocol
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.methods import Answer, Method, TrueSurface
from ssl_net.geometry.camera import degrees_between
from ssl_net.progress import progress_bar

_FLOOR_BATCH_SIZE = 64


class Scores(NamedTuple):
    """N cases, and columns (N,) of figures about them."""

    cases: Sequence[protocol.Case]
    columns: dict[str, np.ndarray]

    @property
    def categories(self) -> np.ndarray:
        """Each case's category (N,)."""
        return np.array([case[0] for case in self.cases])


def score_method(
    method: Method, views: np.ndarray, seed: int, batch_size: int, journal: Journal
) -> Scores:
    """CD, EMD and F-score of each view and, if the method gives a pose, its errors."""
    try:
        with progress_bar("score", len(views), "view", journal.done) as bar:
            for answer in method.answers(views[journal.done :], batch_size):
                journal.add(_score(answer, method.store, seed))
                bar.update(len(answer.views))
    finally:
        journal.save()
    return Scores(method.store.names_of(views), journal.columns())


def score_floor(store: Store, views: np.ndarray, seed: int) -> Scores:
    """What a perfect answer scores, once for each model that the views show."""
    views = store.first_views[np.unique(store.models_of(views))]
    rows = []
    with progress_bar("sampling floor", len(views), "model") as bar:
        for answer in TrueSurface(store).answers(views, _FLOOR_BATCH_SIZE):
            rows.append(_score(answer, store, seed))
            bar.update(len(answer.views))
    return Scores(store.names_of(views), protocol.join(rows))


def aligned(answer: Answer, store: Store, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The answer's clouds and their truths as they are scored, both (B, 1024, 3)."""
    truths = store.truths(store.models_of(answer.views))
    return protocol.align(answer.clouds, truths, store.names_of(answer.views), seed)


def _score(answer: Answer, store: Store, seed: int) -> dict[str, np.ndarray]:
    row = protocol.scores(*aligned(answer, store, seed))
    if answer.pose:
        rotations, translations = store.poses(answer.views)
        row["rotation_degrees"] = degrees_between(answer.pose[0], rotations)
        row["translation"] = np.linalg.norm(answer.pose[1] - translations, axis=1)
    return row
