"""Computes intervals for a mean of categories by resampling models, whose views are alike."""

from collections.abc import Sequence

import numpy as np

from ssl_net import seeds

_RESAMPLES, _RESAMPLES_AT_ONCE = 10_000, 500
# The usual rule of thumb. With fewer models, a bootstrap interval tends to be too narrow.
_FEWEST_MODELS = 30


def is_too_small(model_counts: Sequence[int]) -> bool:
    """Returns whether categories with these numbers of models give an unreliable interval.

    Categories weigh equally, so one small category can decide the mean. What counts is Kish's
    effective sample size, which is the number of models when all categories are equally large.
    """
    effective = len(model_counts) ** 2 / sum(1 / count for count in model_counts)
    return round(effective) < _FEWEST_MODELS


def interval(values: np.ndarray, models: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Returns the 95% interval (2,) of `protocol.category_mean`. For differences, it is paired.

    Args:
        values: (N,), one for each view.
        models: (N,): which model each view shows.
        categories: (N,): which category that is in.
    """
    _, first, model_of, views = np.unique(
        models, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.bincount(model_of, values) / views
    _, category, sizes = np.unique(categories[first], return_inverse=True, return_counts=True)
    weights = views / np.bincount(category, views)[category] / len(sizes)
    # A category of one model would never vary, so those are resampled among themselves.
    strata = np.where(sizes[category] == 1, -1, category)

    rng, totals = seeds.stream("bootstrap"), np.zeros(_RESAMPLES)
    for members in (np.flatnonzero(strata == stratum) for stratum in np.unique(strata)):
        # Drawing all n would understate the variance of a small category by 1/n (Rao and Wu).
        shape = (_RESAMPLES_AT_ONCE, max(len(members) - 1, 1))
        for part in np.split(totals, _RESAMPLES // _RESAMPLES_AT_ONCE):
            drawn = rng.choice(members, shape)
            part += weights[members].sum() * np.average(means[drawn], 1, weights[drawn])
    return np.percentile(totals, [2.5, 97.5])
