"""Scores a predicted cloud against its target, by default as in the paper's Table 2."""

import dataclasses
import hashlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ssl_net import ops, seeds
from ssl_net.errors import UserError
from ssl_net.evaluation.metrics import DEFAULT_THRESHOLDS, METRICS, Column, columns_of, from_nearest
from ssl_net.geometry.frames import to_unit_side
from ssl_net.settings import MOST_MATCHED_POINTS, SCORED_POINTS

Case = tuple[str, str, int]  # A model's category and id, and the view's number.

_LONGEST_NAME = 80


@dataclasses.dataclass(frozen=True)
class Protocol:
    """Says how clouds are sampled and aligned, and what is then measured.

    Attributes:
        points: How many points of each cloud are scored.
        icp: Whether the prediction is aligned with the target by ICP.
        metrics: Names from `metrics.METRICS`. CD is always among them, since it ranks the cases.
        thresholds: The distances below which F-score, precision and recall count a point as near,
            as shares of the longest side.
    """

    points: int = SCORED_POINTS
    icp: bool = True
    metrics: tuple[str, ...] = ("cd", "emd", "fscore")
    thresholds: tuple[float, ...] = DEFAULT_THRESHOLDS

    def __post_init__(self) -> None:
        if "emd" in self.metrics and self.points > MOST_MATCHED_POINTS:
            raise UserError(
                f"EMD takes at most {MOST_MATCHED_POINTS} points; give fewer --points, "
                "or leave it out of --metrics"
            )

    @property
    def follows_paper(self) -> bool:
        """Returns whether clouds are sampled and aligned as in the paper, whatever is measured."""
        return (self.points, self.icp) == (PAPER.points, PAPER.icp)

    @property
    def columns(self) -> list[Column]:
        """Returns the values that are reported for each case."""
        return columns_of(self.metrics, self.thresholds)

    @property
    def name(self) -> str:
        """Returns `paper`, or what differs from the default, in a form that can name a folder."""
        metrics = "all" if set(self.metrics) == set(METRICS) else "+".join(self.metrics)
        thresholds = "+".join(f"{threshold:.15g}" for threshold in self.thresholds)
        # Thresholds bring precision and recall with them, so the name need not list those.
        usual = PAPER.metrics + ("precision", "recall") * (self.thresholds != PAPER.thresholds)
        differences = {
            f"{self.points}points": self.points != PAPER.points,
            "noicp": not self.icp,
            metrics: self.metrics != usual,
            f"at{thresholds}": self.thresholds != PAPER.thresholds,
        }
        name = "-".join(part for part, differs in differences.items() if differs) or "paper"
        if len(name) > _LONGEST_NAME:
            return f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        return name

    def describe(self) -> str:
        """Returns the words that name the protocol above a table."""
        whose = "the paper's" if self.follows_paper else "not the paper's"
        alignment = "aligned by ICP" if self.icp else "no ICP"
        return f"{whose} ({self.points} points, longest side scaled to 1, {alignment})"


PAPER = Protocol()


def drawn_points(count: int, case: Case, seed: int, points: int = SCORED_POINTS) -> np.ndarray:
    """Returns the indices (points,) that are scored of a prediction with `count` points."""
    if count < points:
        raise UserError(
            f"the prediction has {count} points, and the protocol scores {points}; "
            f"give --points={count} or fewer"
        )
    return seeds.stream(seed, "score", *case).permutation(count)[:points]


def farthest_points(clouds: np.ndarray, points: int) -> np.ndarray:
    """Returns an even sample (B, points, 3) of clouds (B, n, 3)."""
    chosen = ops.farthest_point_sample(clouds, points).numpy()
    return np.take_along_axis(clouds, chosen[..., None], axis=1)


def align(
    predictions: Iterable[np.ndarray],
    targets: np.ndarray,
    cases: Sequence[Case],
    seed: int,
    protocol: Protocol = PAPER,
) -> tuple[np.ndarray, np.ndarray]:
    """Normalises the clouds, draws P of the predicted points, and undoes the motion ICP finds.

    Args:
        predictions: B clouds (n, 3), each of at least P points.
        targets: (B, P, 3).
        cases: What each pair shows. The draw depends on this and on `seed` alone.
        seed: The seed of the draw.
        protocol: Gives P, and says whether ICP is run.

    Returns:
        The predictions and the targets, both (B, P, 3).
    """
    targets = to_unit_side(targets)
    drawn = np.stack(
        [
            to_unit_side(cloud)[drawn_points(len(cloud), case, seed, protocol.points)]
            for cloud, case in zip(predictions, cases, strict=True)
        ]
    )
    if not protocol.icp:
        return drawn, targets
    rotations, translations = (part.numpy() for part in ops.icp(targets, drawn))
    return (drawn - translations[:, None]) @ rotations, targets


def chamfer_score(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Returns CD times 100 (B,) of aligned clouds (B, P, 3)."""
    return METRICS["cd"].scale * ops.chamfer_distance(targets, predictions).numpy()


def scores(
    predictions: np.ndarray, targets: np.ndarray, protocol: Protocol = PAPER
) -> dict[str, np.ndarray]:
    """Returns each of the protocol's columns (B,), scaled, for aligned clouds (B, P, 3)."""
    to_target, _, to_prediction, _ = map(np.asarray, ops.nearest_neighbors(predictions, targets))

    def score(column: Column) -> np.ndarray:
        scale = METRICS[column.name].scale
        if column.name == "cd":
            return chamfer_score(predictions, targets)
        if column.name == "emd":
            return scale * ops.earth_movers_distance(targets, predictions).numpy()
        return scale * from_nearest(column, to_target, to_prediction)

    return {column.key: score(column) for column in protocol.columns}


def category_mean(values: np.ndarray, categories: np.ndarray) -> float:
    """Returns the unweighted mean of the categories' means of any score (N,)."""
    means = [values[categories == name].mean(dtype=float) for name in np.unique(categories)]
    return float(np.mean(means))


def join(batches: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Concatenates each batch's columns (B,) into columns (N,)."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
