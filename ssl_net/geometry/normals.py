"""Fits planes to a cloud's neighbourhoods, and gives the cloud normals that point outwards."""

import numpy as np
from scipy import spatial

from ssl_net.geometry.frames import to_unit_diagonal

_NEIGHBOURS = 14
# The cloud is looked at from both ends of these axes, which run through an icosahedron's corners.
_GOLDEN = (1 + 5**0.5) / 2
_AXES = np.array([np.roll([0, s, _GOLDEN], k) for s in (-1, 1) for k in range(3)])
# A depth map's cells are this many times as wide as the usual gap between points.
_CELL = 2.5
_VOTES = 6


def principal_axes(
    points: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Describes the neighbourhood of each of the points (n, 3), which is its `count` nearest.

    Returns:
        The neighbours' indices (n, k), their centre (n, 3), their variances (n, 3) in rising
        order, and the axes (n, 3, 3) of those variances as columns. The first axis is the normal.
    """
    _, neighbours = spatial.KDTree(points).query(points, range(1, min(count, len(points)) + 1))
    around = points[neighbours]
    centres = around.mean(axis=1)
    around = around - centres[:, None]
    variances, axes = np.linalg.eigh(around.swapaxes(1, 2) @ around / around.shape[1])
    return neighbours, centres, variances, axes


def normals_of(cloud: np.ndarray) -> np.ndarray:
    """Returns unit normals, float32 (n, 3), on the side from which a cloud (n, 3) can be seen.

    A single sheet of points is seen from both sides, so its normals may take either.
    """
    points = to_unit_diagonal(cloud.astype(float))
    neighbours, _, _, axes = principal_axes(points, _NEIGHBOURS)
    normals = axes[..., 0]
    gap = np.median(np.linalg.norm(points - points[neighbours[:, :2][:, -1]], axis=1))
    outwards = _open_directions(points, max(_CELL * gap, 0.01)) + 0.1 * points
    votes = (normals * outwards).sum(axis=1)
    # A neighbour counts as far as its plane is parallel, and less if it lies across a thin wall.
    steps = points[neighbours] - points[:, None]
    steps /= np.linalg.norm(steps, axis=2, keepdims=True) + 1e-12
    across = (steps @ normals[..., None])[..., 0]
    agreement = (normals[neighbours] @ normals[..., None])[..., 0] * (1 - across**2) ** 2
    for _ in range(_VOTES):
        votes += (agreement * votes[neighbours]).mean(axis=1)
    return np.where(votes[:, None] < 0, -normals, normals).astype(np.float32)


def _open_directions(points: np.ndarray, cell: float) -> np.ndarray:
    """Returns the sum (n, 3) of the directions from which each point is the nearest in its cell."""
    total = np.zeros_like(points)
    for axis in _AXES / np.linalg.norm(_AXES[0]):
        plane = np.linalg.svd(axis[None])[2][1:]
        _, cells = np.unique(np.floor(points @ plane.T / cell) @ [1, 1e3], return_inverse=True)
        for direction in (axis, -axis):
            heights, tops = points @ direction, np.full(len(points), -np.inf)
            np.maximum.at(tops, cells, heights)
            total += np.exp((heights - tops[cells]) / (cell / 2))[:, None] * direction
    return total
