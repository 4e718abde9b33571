"""Summarises a study's results as the content of its JSON file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lib.designs import Design
from lib.study import Study
from ssl_net.evaluation import bootstrap, protocol
from ssl_net.evaluation.scoring import Scores

METRICS = ("cd", "emd", "fscore")
_DIGITS = 4


def findings_of(
    design: Design, study: Study, scores: Mapping[str, Sequence[Scores]]
) -> dict[str, Any]:
    """Returns the content of a study's JSON file, given each method's scores for each seed."""
    store = study.store
    models = store.models_of(store.views_of(store.models_in(study.split)))
    categories = store.categories[models]

    def column(name: str, metric: str) -> np.ndarray:
        """Returns a method's values (seeds, views) of one metric."""
        return np.array([run.columns[metric] for run in scores[name]], float)

    def summary(values: np.ndarray) -> dict[str, Any]:
        mean = values.mean(axis=0)
        return {
            "mean": _rounded(protocol.category_mean(mean, categories)),
            "interval": _rounded(bootstrap.interval(mean, models, categories)),
            "seeds": _rounded([protocol.category_mean(row, categories) for row in values]),
        }

    def by_category(values: np.ndarray) -> dict[str, Any]:
        return {
            name: _rounded(values[:, categories == name].mean()) for name in np.unique(categories)
        }

    methods = {
        name: {"label": study.label_of(name)}
        | {
            m: summary(column(name, m)) | {"categories": by_category(column(name, m))}
            for m in METRICS
        }
        for name in scores
    }
    differences = [
        pair._asdict()
        | {m: summary(column(pair.first, m) - column(pair.second, m)) for m in METRICS}
        for pair in design.comparisons
        if pair.first in scores and pair.second in scores
    ]
    return {
        "study": design.name,
        "data": store.describe(),
        "preset": study.preset.name,
        "schedule": study.schedule,
        "seeds": list(study.seeds),
        "split": study.split,
        "models": len(np.unique(models)),
        "methods": methods,
        "differences": differences,
    }


def _rounded(values: Any) -> Any:
    return np.round(values, _DIGITS).tolist()
