"""The metrics on offer, and those of them that follow from nearest distances alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# As a share of the longest side. 1024 points lie about 0.02 apart, so less would score sampling.
DEFAULT_THRESHOLDS = (0.05,)


class Metric(NamedTuple):
    """Says how a metric is reported. `scale` multiplies it wherever the clouds are normalised."""

    heading: str
    scale: int
    definition: str


DISTANCES = {
    "cd": Metric("CD", 100, "the mean nearest distance, both ways, added"),
    "emd": Metric("EMD", 100, "the mean distance under the best one-to-one matching"),
    "cd_squared": Metric("Squared CD", 1000, "the mean squared nearest distance, both ways, added"),
    "hausdorff": Metric("Hausdorff", 100, "the largest nearest distance, either way"),
}
# These run from 0 to 1, and are reported once for each threshold.
SHARES = {
    "fscore": Metric("F", 1, "the F-score, the harmonic mean of precision and recall"),
    "precision": Metric("P", 1, "the share of predicted points near the target"),
    "recall": Metric("R", 1, "the share of target points near the prediction"),
}
METRICS = DISTANCES | SHARES


class Column(NamedTuple):
    """One reported value: a metric's name, its threshold if it has one, and its key in files."""

    name: str
    threshold: float | None
    key: str

    @property
    def heading(self) -> str:
        """Returns the column's heading in a table, such as `CD` or `F@0.01`."""
        return METRICS[self.name].heading + self.key.removeprefix(self.name)

    def format(self, value: float) -> str:
        """Returns a value with the digits that tables show."""
        return format(value, ".3f" if self.threshold else ".2f")


def columns_of(names: Sequence[str], thresholds: Sequence[float]) -> list[Column]:
    """Returns the metrics' columns. Thresholds other than the default show in the keys."""
    is_default = tuple(thresholds) == DEFAULT_THRESHOLDS
    return [Column(name, None, name) for name in DISTANCES if name in names] + [
        Column(name, threshold, name if is_default else f"{name}@{threshold:.15g}")
        for threshold in thresholds
        for name in SHARES
        if name in names
    ]


def from_nearest(column: Column, to_target: np.ndarray, to_prediction: np.ndarray) -> np.ndarray:
    """Computes any metric but CD and EMD, in the clouds' own units.

    Args:
        column: What to compute.
        to_target: (..., n): each predicted point's squared distance to the nearest target point.
        to_prediction: (..., m): each target point's squared distance to the nearest predicted one.

    Returns:
        (...,).
    """
    if column.name == "cd_squared":
        return to_target.mean(axis=-1) + to_prediction.mean(axis=-1)
    if column.name == "hausdorff":
        return np.sqrt(np.maximum(to_target.max(axis=-1), to_prediction.max(axis=-1)))
    assert column.threshold is not None
    precision, recall = (
        np.mean(squared < column.threshold**2, axis=-1, dtype=squared.dtype)
        for squared in (to_target, to_prediction)
    )
    total = precision + recall
    fscore = 2 * precision * recall / np.where(total == 0, 1, total)
    return {"fscore": fscore, "precision": precision, "recall": recall}[column.name]
