"""Measures the distances between two shapes from files, and names the convention of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssl_net import ops, seeds
from ssl_net.errors import UserError
from ssl_net.evaluation.metrics import METRICS, Column, from_nearest
from ssl_net.evaluation.protocol import PAPER, Protocol, align, farthest_points, scores
from ssl_net.geometry.frames import bounding_box
from ssl_net.geometry.mesh import Mesh, sample_surface
from ssl_net.settings import CLOUD_POINTS, MOST_MATCHED_POINTS

Shape = np.ndarray | Mesh

_CANDIDATES_PER_SAMPLE = 8
_REMARKS = {
    "cd": ", as in the paper's Table 2",
    "emd": "; 3D-LMNet's reads about 2% higher",
}


class Measurement(NamedTuple):
    """A metric's value and its convention, or None and the reason why there is no value."""

    value: float | None
    convention: str


class PairScores(NamedTuple):
    """The measurements of two shapes, and how many points of each shape were scored."""

    sizes: tuple[int, int]
    measurements: dict[str, Measurement]


def as_they_are(
    a: Shape, b: Shape, seed: int, columns: Sequence[Column], points: int | None = None
) -> PairScores:
    """Scores the prediction `a` against the target `b`, in the files' own frames and units.

    Each shape is sampled to `points`. Without that, a cloud is used whole, and a mesh is sampled
    to the size of the other cloud, or to 2048 points.
    """
    sizes = [
        min(len(shape), MOST_MATCHED_POINTS) for shape in (a, b) if not isinstance(shape, Mesh)
    ]
    count = points or (sizes[0] if sizes else CLOUD_POINTS)
    a, b = points_of(a, count, seed, "a"), points_of(b, count, seed, "b")
    if points:
        _require_points(a, b, points, "--points")
        a = seeds.stream(seed, "draw", "a").choice(a, points, replace=False)
        b = seeds.stream(seed, "draw", "b").choice(b, points, replace=False)
    to_b, _, to_a, _ = (
        np.array(part, float) for part in ops.nearest_neighbors(a, b, squared=False)
    )
    found = {}
    for column in columns:
        if column.name == "cd":
            found["cd"] = Measurement(to_b.mean() + to_a.mean(), _convention(column))
            found["a_to_b"] = Measurement(to_b.mean(), "the half of cd from A to B")
            found["b_to_a"] = Measurement(to_a.mean(), "the half of cd from B to A")
        elif column.name != "emd":
            value = float(from_nearest(column, to_b**2, to_a**2))
            found[column.key] = Measurement(value, _convention(column))
        elif len(a) == len(b) <= MOST_MATCHED_POINTS:
            matching = ops.optimal_matching(a, b)
            bound = float(matching.lower_bound)
            found["emd"] = Measurement(float(matching.distance), _convention(column))
            found["emd_lower_bound"] = Measurement(bound, "no matching costs less")
        else:
            reason = f"it needs clouds of equal size, at most {MOST_MATCHED_POINTS} points"
            found["emd"] = Measurement(None, reason)
    return PairScores((len(a), len(b)), found)


def by_the_protocol(
    prediction: Shape, target: Shape, seed: int, protocol: Protocol = PAPER
) -> PairScores:
    """Scores two shapes as `evaluate` scores a view, with farthest-point samples of the target."""
    points = protocol.points
    prediction = points_of(prediction, max(points, CLOUD_POINTS), seed, "a")
    target = points_of(target, points, seed, "b")
    _require_points(prediction, target, points, "--align")
    targets = farthest_points(target[None], points) if len(target) > points else target[None]
    values = scores(*align(prediction[None], targets, [("", "", 0)], seed, protocol), protocol)
    found = {}
    for column in protocol.columns:
        scale = "" if column.threshold else f", times {METRICS[column.name].scale}"
        remark = _REMARKS.get(column.name, "") if protocol.follows_paper else ""
        convention = _convention(column, " of the longest side") + scale + remark
        found[column.key] = Measurement(float(values[column.key][0]), convention)
    return PairScores((points, points), found)


def points_of(shape: Shape, count: int, seed: int, name: str) -> np.ndarray:
    """Returns a cloud as it is, or `count` points (count, 3) spread over a mesh's surface."""
    if not isinstance(shape, Mesh):
        return shape
    # Samples are float32, which has no digits to spare for an offset.
    centre = bounding_box(shape.vertices)[0].astype(np.float64)
    centred, rng = shape._replace(vertices=shape.vertices - centre), seeds.stream(seed, name)
    # Evening out takes quadratic time, so larger samples stay as they are drawn.
    if count > MOST_MATCHED_POINTS:
        return centre + sample_surface(centred, count, rng)
    candidates = sample_surface(centred, _CANDIDATES_PER_SAMPLE * max(count, CLOUD_POINTS), rng)
    return centre + farthest_points(candidates[None], count)[0]


def _require_points(a: np.ndarray, b: np.ndarray, points: int, flag: str) -> None:
    if (fewest := min(len(a), len(b))) < points:
        raise UserError(
            f"{flag} needs {points} points in each cloud, and one has {fewest}; "
            f"give --points={fewest} or fewer"
        )


def _convention(column: Column, unit: str = "") -> str:
    within = f", within {column.threshold:.15g}{unit}" if column.threshold else ""
    return METRICS[column.name].definition + within
