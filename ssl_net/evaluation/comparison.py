"""The distances between two shapes from files, each with the convention that it follows."""

from typing import NamedTuple

import numpy as np

from ssl_net import ops, seeds
from ssl_net.errors import UserError
from ssl_net.evaluation import protocol
from ssl_net.geometry.frames import bounding_box
from ssl_net.geometry.mesh import Mesh, sample_surface
from ssl_net.settings import CLOUD_POINTS, MOST_MATCHED_POINTS, SCORED_POINTS

Shape = np.ndarray | Mesh

_CANDIDATES_PER_SAMPLE = 8


class Figure(NamedTuple):
    """A value, or None with the reason for that in place of the convention."""

    value: float | None
    convention: str


class Comparison(NamedTuple):
    """The figures, and how many points of each shape they are of."""

    sizes: tuple[int, int]
    figures: dict[str, Figure]


def as_they_are(a: Shape, b: Shape, seed: int) -> Comparison:
    """In the files' units. A mesh is sampled to the size of the other cloud, or to 2048 points."""
    sizes = [
        min(len(shape), MOST_MATCHED_POINTS) for shape in (a, b) if not isinstance(shape, Mesh)
    ]
    count = sizes[0] if sizes else CLOUD_POINTS
    a, b = points_of(a, count, seed, "a"), points_of(b, count, seed, "b")
    to_b, _, to_a, _ = (
        np.array(part, float) for part in ops.nearest_neighbors(a, b, squared=False)
    )
    figures = {
        "cd": Figure(to_b.mean() + to_a.mean(), "mean nearest distance, A to B plus B to A"),
        "a_to_b": Figure(to_b.mean(), "the first half of cd"),
        "b_to_a": Figure(to_a.mean(), "the second half of cd"),
        "cd_squared": Figure(
            (to_b**2).mean() + (to_a**2).mean(),
            "cd with each distance squared, as in pytorch3d and tensorflow-graphics",
        ),
        "emd": Figure(None, f"it needs clouds of equal size, at most {MOST_MATCHED_POINTS} points"),
    }
    if len(a) == len(b) <= MOST_MATCHED_POINTS:
        matching = ops.optimal_matching(a, b)
        figures["emd"] = Figure(float(matching.distance), "mean distance, matched one to one")
        figures["emd_lower_bound"] = Figure(float(matching.lower_bound), "no matching costs less")
    return Comparison((len(a), len(b)), figures)


def by_the_protocol(prediction: Shape, truth: Shape, seed: int) -> Comparison:
    """As `evaluate` scores a view. The truth's points are chosen by farthest-point sampling."""
    prediction = points_of(prediction, CLOUD_POINTS, seed, "a")
    truth = points_of(truth, SCORED_POINTS, seed, "b")
    if (fewest := min(len(prediction), len(truth))) < SCORED_POINTS:
        raise UserError(f"--align needs {SCORED_POINTS} points in each cloud, and one has {fewest}")
    aligned = protocol.align(
        prediction[None], _spread(truth, SCORED_POINTS)[None], [("", "", 0)], seed
    )
    conventions = {
        "cd": "mean nearest distance, A to B plus B to A, times 100, as in the paper's Table 2",
        "emd": "mean distance, matched one to one, times 100; 3D-LMNet's reads about 2% higher",
        "fscore": f"at {protocol.FSCORE_THRESHOLD} of the longest side",
    }
    scores = protocol.scores(*aligned)
    figures = {name: Figure(float(scores[name][0]), text) for name, text in conventions.items()}
    return Comparison((SCORED_POINTS, SCORED_POINTS), figures)


def points_of(shape: Shape, count: int, seed: int, name: str) -> np.ndarray:
    """A cloud as it is, or (count, 3) spread evenly over a mesh."""
    if not isinstance(shape, Mesh):
        return shape
    # Samples are float32, which has no digits to spare for an offset.
    centre = bounding_box(shape.vertices)[0].astype(np.float64)
    candidates = _CANDIDATES_PER_SAMPLE * max(count, CLOUD_POINTS)
    centred = shape._replace(vertices=shape.vertices - centre)
    return centre + _spread(sample_surface(centred, candidates, seeds.stream(seed, name)), count)


def _spread(points: np.ndarray, count: int) -> np.ndarray:
    return points[ops.farthest_point_sample(points, count)]
