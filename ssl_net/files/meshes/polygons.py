"""Cuts polygons and strips into triangles."""

import mapbox_earcut
import numpy as np


def ranges(starts: np.ndarray, sizes: np.ndarray, step: int = 1) -> np.ndarray:
    """Returns `size` numbers from each start, `step` apart, end to end."""
    before = np.cumsum(sizes) - sizes
    return np.repeat(starts - step * before, sizes) + step * np.arange(sizes.sum())


def strip_corners(strip: np.ndarray) -> np.ndarray:
    """Returns the corners (3 F,) of a triangle strip, in which -1 starts another strip."""
    triangles = np.column_stack([strip[:-2], strip[1:-1], strip[2:]])
    return triangles[(triangles >= 0).all(axis=1)].ravel()


def triangulate(points: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns triangles (F, 3) as indices into `points`, and the polygon (F,) of each.

    Args:
        points: (C, 3), the corners of all polygons, end to end.
        sizes: Each polygon's number of corners. One with under three gives no triangle.
    """
    starts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    owners, seconds = np.repeat(np.arange(len(sizes)), counts), ranges(starts + 1, counts)
    triangles = np.column_stack([starts[owners], seconds, seconds + 1])
    if counts.max() < 2:
        return triangles, owners

    # A fan covers its polygon exactly, unless one of its triangles faces backwards.
    areas = np.cross(*(points[triangles.T[1:]] - points[triangles[:, 0]]))
    normals = np.column_stack([np.bincount(owners, area) for area in areas.T])
    firsts = np.cumsum(counts) - counts
    for polygon in np.unique(owners[(areas * normals[owners]).sum(axis=1) < 0]):
        start, size = starts[polygon], sizes[polygon]
        flat = np.delete(points[start : start + size], np.abs(normals[polygon]).argmax(), axis=1)
        ears = mapbox_earcut.triangulate_float64(flat - flat[0], np.array([size], np.uint32))
        # Corners on a straight edge give fewer triangles, so the spare ones are left with no area.
        ears = np.pad(ears, (0, 3 * counts[polygon] - len(ears))).reshape(-1, 3)
        triangles[firsts[polygon] : firsts[polygon] + len(ears)] = start + ears
    return triangles, owners
