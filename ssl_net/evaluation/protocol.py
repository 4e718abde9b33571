"""The score of one (model, view), as in the paper's Table 2. `docs/metric.md` lists the steps."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from ssl_net import ops, seeds
from ssl_net.geometry.frames import to_unit_side
from ssl_net.settings import SCORED_POINTS

# As a share of the longest side. 1024 points lie about 0.02 apart, so less would score sampling.
FSCORE_THRESHOLD = 0.05

Case = tuple[str, str, int]  # A model's category and id, and the view's number.


def drawn_points(count: int, case: Case, seed: int) -> np.ndarray:
    """Which (1024,) of `count` predicted points are scored."""
    return seeds.stream(seed, "score", *case).permutation(count)[:SCORED_POINTS]


def align(
    predictions: Iterable[np.ndarray], truths: np.ndarray, cases: Sequence[Case], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Normalises, draws 1024 of the predicted points, and undoes the motion that ICP finds.

    Args:
        predictions: B clouds (n, 3), each of at least 1024 points.
        truths: (B, 1024, 3).
        cases: What each pair shows. The draw depends on this and on `seed` alone.
        seed: Of the draw.

    Returns:
        The predictions and the truths, both (B, 1024, 3).
    """
    truths = to_unit_side(truths)
    drawn = np.stack(
        [
            to_unit_side(cloud)[drawn_points(len(cloud), case, seed)]
            for cloud, case in zip(predictions, cases, strict=True)
        ]
    )
    rotations, translations = (part.numpy() for part in ops.icp(truths, drawn))
    return (drawn - translations[:, None]) @ rotations, truths


def chamfer_score(predictions: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """CD times 100 (B,) of aligned clouds."""
    return 100 * ops.chamfer_distance(truths, predictions).numpy()


def scores(predictions: np.ndarray, truths: np.ndarray) -> dict[str, np.ndarray]:
    """CD and EMD times 100, and the F-score from 0 to 1, each (B,), of aligned clouds."""
    to_truth, _, to_prediction, _ = ops.nearest_neighbors(predictions, truths)
    precision, recall = (
        tf.reduce_mean(tf.cast(squared < FSCORE_THRESHOLD**2, tf.float32), axis=1)
        for squared in (to_truth, to_prediction)
    )
    return {
        "cd": chamfer_score(predictions, truths),
        "emd": 100 * ops.earth_movers_distance(truths, predictions).numpy(),
        "fscore": tf.math.divide_no_nan(2 * precision * recall, precision + recall).numpy(),
    }


def category_mean(values: np.ndarray, categories: np.ndarray) -> float:
    """The headline of any score (N,): the unweighted mean of the categories' means."""
    means = [values[categories == name].mean(dtype=float) for name in np.unique(categories)]
    return float(np.mean(means))


def join(batches: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Columns (N,) from each batch's figures (B,)."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
