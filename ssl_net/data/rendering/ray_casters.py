"""Finds the faces that a view's rays meet: with Embree or, where it has no wheel, with NumPy."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ssl_net.files.meshes.polygons import ranges

_MOST_SAMPLES = 2**21  # This bounds the memory for a mesh of many large faces.


class Hits(NamedTuple):
    """Each ray's face (n,), or -1 for a miss, and if asked its barycentric coordinates (2, n)."""

    faces: np.ndarray
    places: np.ndarray | None = None


# It takes the float32 directions (n, 3) of rays through a view's samples.
Cast = Callable[[np.ndarray], Hits]


class EmbreeCaster:
    """Casts rays at triangles (F, 3, 3). With `with_places`, it says where each face is met."""

    def __init__(self, triangles: np.ndarray, with_places: bool) -> None:
        from embreex import mesh_construction, rtcore_scene

        self._with_places = with_places
        self._scene = rtcore_scene.EmbreeScene(_embree_device(), robust=False)
        mesh_construction.TriangleMesh(self._scene, triangles.astype(np.float32))

    def view(
        self, rotation: np.ndarray, translation: np.ndarray, focal_length: float, size: int
    ) -> Cast:
        """Returns the function that casts the rays of the camera R (3, 3), t (3,)."""
        eye = (-translation @ rotation).astype(np.float32)

        def cast(rays: np.ndarray) -> Hits:
            origins = np.lib.stride_tricks.as_strided(eye, rays.shape, (0, eye.itemsize))
            if not self._with_places:
                return Hits(self._scene.run(origins, rays))
            hits = self._scene.run(origins, rays, output=True)
            return Hits(hits["primID"], np.stack([hits["u"], hits["v"]]))

        return cast


class DepthBufferCaster:
    """Casts rays as `EmbreeCaster` does, for a mesh that lies wholly in front of the camera."""

    def __init__(self, triangles: np.ndarray, with_places: bool) -> None:
        self._corners, self._with_places = triangles.transpose(1, 2, 0).copy(), with_places

    def view(
        self, rotation: np.ndarray, translation: np.ndarray, focal_length: float, size: int
    ) -> Cast:
        """Returns the function that casts the rays of the camera R (3, 3), t (3,)."""
        seen = rotation @ self._corners + translation[:, None]
        side = 2 * size  # A pixel has 2 x 2 samples.
        # In these coordinates, the samples lie at whole numbers.
        scale, middle = 2 * focal_length, (side - 1) / 2
        x, y = (scale * seen[:, axis] / seen[:, 2] + middle for axis in (0, 1))
        nearest = _nearest_faces(x, y, 1 / seen[:, 2], side)

        def cast(rays: np.ndarray) -> Hits:
            turned = rotation @ rays.T
            column, row = np.rint(scale * turned[:2] / turned[2] + middle).astype(int)
            faces = nearest[row * side + column]
            if not self._with_places:
                return Hits(faces)
            corners = seen[..., faces]
            opposite = np.cross(corners[[1, 2, 0]], corners[[2, 0, 1]], axis=1)
            weights = (opposite * turned).sum(axis=1)
            return Hits(faces, weights[1:] / np.where(faces < 0, 1, weights.sum(axis=0)))

        return cast


def caster_for(triangles: np.ndarray, with_places: bool) -> EmbreeCaster | DepthBufferCaster:
    """Returns the fastest caster that is installed."""
    kind = EmbreeCaster if importlib.util.find_spec("embreex") else DepthBufferCaster
    return kind(triangles, with_places)


@functools.cache
def _embree_device() -> Any:
    from embreex import rtcore

    return rtcore.EmbreeDevice()


def _nearest_faces(
    x: np.ndarray, y: np.ndarray, inverse_depth: np.ndarray, side: int
) -> np.ndarray:
    """Returns the face that each sample shows, or -1, given the faces' corners (3, F)."""
    tops, heights = _whole_numbers(y.min(axis=0), y.max(axis=0), side)
    widths = _whole_numbers(x.min(axis=0), x.max(axis=0), side)[1]
    dx, dy, dw = (values[1:] - values[0] for values in (x, y, inverse_depth))
    areas = dx[0] * dy[1] - dx[1] * dy[0]
    shown = np.flatnonzero((heights * widths > 0) & (areas != 0))
    batches = np.cumsum((heights * widths)[shown]) // _MOST_SAMPLES
    # A key holds the inverse depth's bits above the face, so the largest is the nearest.
    keys = np.full(side**2, -1, np.int64)
    for faces in np.split(shown, np.flatnonzero(np.diff(batches)) + 1):
        faces, rows = faces.repeat(heights[faces]), ranges(tops[faces], heights[faces])
        xs, ys = x[:, faces], y[:, faces] - rows
        next_xs, next_ys = xs[[1, 2, 0]], ys[[1, 2, 0]]
        with np.errstate(all="ignore"):
            # This form gives the two faces of an edge the same crossing, so no gap opens.
            crossings = (xs * next_ys - next_xs * ys) / (next_ys - ys)
        is_crossed = (ys * next_ys <= 0) & (ys != next_ys)
        lefts, counts = _whole_numbers(
            np.where(is_crossed, crossings, side).min(axis=0),
            np.where(is_crossed, crossings, -1).max(axis=0),
            side,
        )
        across = (dw[0] * dy[1] - dw[1] * dy[0])[faces] / areas[faces]
        down = (dw[1] * dx[0] - dw[0] * dx[1])[faces] / areas[faces]
        at_zero = inverse_depth[0, faces] - across * xs[0] - down * ys[0]
        columns = ranges(lefts, counts)
        depths = (at_zero.repeat(counts) + across.repeat(counts) * columns).astype(np.float32)
        found = depths.view(np.int32).astype(np.int64) << 32 | faces.repeat(counts)
        np.maximum.at(keys, (rows * side).repeat(counts) + columns, found)
    return keys.astype(np.int32)


def _whole_numbers(low: np.ndarray, high: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the first sample between each pair of bounds, and how many there are."""
    first = np.ceil(low).clip(0, side).astype(int)
    return first, (np.floor(high).clip(-1, side - 1).astype(int) + 1 - first).clip(0)
