"""Intervals for a mean of categories. Views of one model are alike, so models are resampled."""

import numpy as np

from ssl_net import seeds

_RESAMPLES, _RESAMPLES_AT_ONCE = 10_000, 500


def interval(values: np.ndarray, models: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """The 95% interval (2,) of `protocol.category_mean`. Of differences, it is a paired one.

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
