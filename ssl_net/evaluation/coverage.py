"""Counts how much of a benchmark an evaluation has scored."""

import collections
from typing import Any

import numpy as np

from ssl_net.data.sources.shapenet import choy
from ssl_net.data.store import Store


def coverage_of(store: Store, split: str, views: np.ndarray) -> dict[str, Any]:
    """Returns how many models were scored in every view, out of how many, also by category.

    ShapeNet's test split is counted against Choy's whole list, and any other against itself.
    `strangers` are scored models that are not on that list.
    """
    scored, view_counts = np.unique(store.models_of(views), return_counts=True)
    wanted = dict(collections.Counter(store.categories[store.models_in(split)]))
    belongs = np.ones(len(scored), bool)
    if store.is_shapenet and split == "test":
        wanted = choy.TEST_MODELS
        names = zip(store.categories[scored], store.ids[scored], strict=True)
        belongs = np.array([choy.is_test_model(name) for name in names])
    is_whole = view_counts == store.view_counts[scored]
    found = collections.Counter(store.categories[scored[belongs & is_whole]])
    return {
        "models": found.total(),
        "of": sum(wanted.values()),
        "strangers": int((~belongs).sum()),
        "categories": {
            name: {"models": found[name], "of": wanted[name]} for name in sorted(wanted)
        },
    }
