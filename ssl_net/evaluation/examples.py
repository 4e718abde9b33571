"""Chooses the cases that pictures of results show, by their rank in CD and not by eye."""

from collections.abc import Sequence

import numpy as np

from ssl_net.evaluation.methods import CloudSource
from ssl_net.evaluation.scoring import Scores
from ssl_net.geometry.frames import to_unit_diagonal
from ssl_net.plots.results import Example
from ssl_net.settings import CLOUD_POINTS

MOST_CATEGORIES = 15


def ranked_by_category(cd: np.ndarray, categories: np.ndarray) -> dict[str, np.ndarray]:
    """Returns the row numbers of each of the first 15 categories, from the best CD to the worst."""
    ranked = np.argsort(cd, kind="stable")
    names = np.unique(categories)[:MOST_CATEGORIES]
    return {str(name): ranked[categories[ranked] == name] for name in names}


def best_median_worst(ranked: np.ndarray) -> np.ndarray:
    """Returns the first, the middle and the last of the ranked rows."""
    return ranked[[0, len(ranked) // 2, -1]]


def examples_of(
    method: CloudSource, views: np.ndarray, scores: Scores, rows: Sequence[int] | np.ndarray
) -> list[Example]:
    """Returns what is drawn for some rows of the scores. `views` (N,) has every row's view."""
    store, chosen = method.store, views[rows]
    parts = zip(
        rows,
        store.input_pictures(chosen),
        method.clouds_for(chosen),
        store.clouds(store.models_of(chosen)),
        store.poses(chosen)[0],
        strict=True,
    )
    return [
        Example(
            *scores.cases[row],
            float(scores.columns["cd"][row]),
            picture,
            for_drawing(cloud),
            for_drawing(target),
            rotation,
        )
        for row, picture, cloud, target, rotation in parts
    ]


def for_drawing(cloud: np.ndarray) -> np.ndarray:
    """Returns at most 2048 points of a cloud (n, 3), scaled to a diagonal of 1."""
    count = min(len(cloud), CLOUD_POINTS)
    return to_unit_diagonal(cloud)[np.linspace(0, len(cloud) - 1, count).astype(int)]
