"""Reads one model's published shape, as points to choose its two clouds from.

Each reader centres and scales the points as the project's frame has them, and leaves their axes.
Its `count` is the number of points that the training cloud will have.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net import seeds
from ssl_net.data.rendering.shapes import in_project_frame, sample_twice
from ssl_net.data.sources.source import SURFACE_POINTS
from ssl_net.data.splits import Name
from ssl_net.errors import UserError
from ssl_net.files.arrays import read_array, read_arrays
from ssl_net.files.meshes import read_mesh
from ssl_net.geometry.frames import Axes, centred
from ssl_net.settings import SCORED_POINTS

LMNET_POINTS = 2048


class Surfaces(NamedTuple):
    """Points (m, 3) for the training cloud, points (k, 3) for the ground truth, and remarks."""

    cloud: np.ndarray
    truth: np.ndarray
    remarks: tuple[str, ...] = ()


def read_lmnet(path: Path, name: Name, seed: int, count: int) -> Surfaces:
    """Reads `pointcloud_2048.npy`, and for the ground truth the `pointcloud_1024.npy` beside it."""
    cloud = centred(_checked(read_array(path), path, LMNET_POINTS))
    scored = path.with_name("pointcloud_1024.npy")
    if scored.exists():
        return Surfaces(cloud, centred(_checked(read_array(scored), scored, SCORED_POINTS)))
    remark = f"there is no {scored}, so the truth is chosen from the 2048 points"
    return Surfaces(cloud, cloud, (remark,))


def read_core_v1(path: Path, name: Name, seed: int, count: int) -> Surfaces:
    """Samples `model.obj`, which the renderings were made from as it is."""
    return Surfaces(*sample_twice(read_mesh(path, textured=False), name, seed, count))


def read_core_v2(path: Path, name: Name, seed: int, count: int) -> Surfaces:
    """Samples `model_normalized.obj`, whose own scale counts stray lines as well as faces."""
    mesh = in_project_frame(read_mesh(path, textured=False), Axes())
    return Surfaces(*sample_twice(mesh, name, seed, count))


def read_occupancy(path: Path, name: Name, seed: int, count: int) -> Surfaces:
    """Reads the random surface points of `pointcloud.npz`, at their original scale and place."""
    arrays = read_arrays(path, ["points", "scale", "loc"])
    points = arrays["points"]
    if points.ndim == 2 and len(points) > 2 * SURFACE_POINTS:
        rng = seeds.stream(seed, "surface", *name)
        points = points.take(rng.choice(len(points), 2 * SURFACE_POINTS, replace=False), axis=0)
    points = _checked(points, path, count) * arrays["scale"] + arrays["loc"]
    points = _checked(points, path, count)
    half = max(len(points) // 2, count)
    return Surfaces(points[:half], points[-half:])


def _checked(points: np.ndarray, path: Path, fewest: int) -> np.ndarray:
    if points.dtype.kind != "f" or points.shape[1:] != (3,) or len(points) < fewest:
        raise UserError(f"{path} holds {points.dtype} {points.shape}, not {fewest} x 3 coordinates")
    points = points.astype(np.float32)
    if not np.isfinite(points).all():
        raise UserError(f"{path} has points that are not finite")
    return points
