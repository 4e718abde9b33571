"""Projects clouds to silhouettes, and measures the overlap of two silhouettes."""

import numpy as np

from ssl_net.geometry import camera
from ssl_net.geometry.frames import bounding_box


def gap_radius(points: int, size: int) -> int:
    """Returns the radius in pixels of the gaps between a surface's projected points.

    It is 2 for 2048 points in a picture whose `size` is 128 pixels.
    """
    return max(1, round(0.7 * size / points**0.5))


def project_silhouettes(
    clouds: np.ndarray,
    rotations: np.ndarray,
    translations: np.ndarray,
    focal_lengths: np.ndarray | None = None,
    *,
    size: int = camera.INPUT_SIZE,
) -> np.ndarray:
    """Returns booleans (B, size, size, 1): where clouds (B, n, 3) cover the networks' input.

    The cameras are R (B, 3, 3), t (B, 3) and focal lengths (B,), by default of 3D-R2N2's lens.
    """
    viewport = camera.Viewport(size)
    side, window = viewport.view_size, viewport.window
    lenses = [viewport.focal_length] * len(clouds) if focal_lengths is None else focal_lengths
    scenes = zip(clouds, rotations, translations, lenses, strict=True)
    views = [covered_by(camera.project(*scene, side), side) for scene in scenes]
    return np.stack(views)[:, window, window, None]


def covered_by(places: np.ndarray, size: int) -> np.ndarray:
    """Returns booleans (size, size): where projected points (n, 2) and their gaps lie."""
    pixels = np.floor(places)
    columns, rows = pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].astype(int).T
    hit = np.zeros((size, size), bool)
    hit[rows, columns] = True
    radius = gap_radius(len(places), size)
    return ~_dilated(~_dilated(hit, radius), radius)


def _dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """Returns a mask (H, W) dilated by a square. SciPy takes several times as long."""
    grown = mask.copy()
    for lines in (grown, grown.T):
        for _ in range(radius):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return grown


def places_on_object(
    cloud: np.ndarray, rotation: np.ndarray, translation: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Returns where a cloud (n, 3) falls (n, 2) in a crop with this alpha (H, W).

    A crop's lens and centre are unknown, so the cloud's box is laid on the object's.
    """
    places = camera.project(cloud, rotation, translation)
    pixels = np.argwhere(alpha >= alpha.max() / 2)[:, ::-1] + 0.5
    (own_centre, own_sides), (centre, sides) = bounding_box(places), bounding_box(pixels)
    return centre + (places - own_centre) * sides.sum() / max(own_sides.sum(), 1e-6)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the intersection over union (B,) of silhouettes (B, H, W, 1), cut at one half."""
    first, second = np.asarray(first) > 0.5, np.asarray(second) > 0.5
    union = (first | second).sum(axis=(1, 2, 3))
    return (first & second).sum(axis=(1, 2, 3)) / np.maximum(union, 1)
