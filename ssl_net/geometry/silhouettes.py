"""Silhouettes of clouds by plain projection, and the overlap of two silhouettes."""

import numpy as np

from ssl_net.geometry import camera
from ssl_net.geometry.frames import bounding_box

# Wide enough to close the gaps between 2048 points on a surface.
_CLOSING = 5


def project_silhouette(
    cloud: np.ndarray, rotation: np.ndarray, translation: np.ndarray
) -> np.ndarray:
    """Where a cloud (n, 3) covers the networks' window, as booleans (128, 128, 1)."""
    places = camera.project(cloud, rotation, translation)
    return covered_by(places, camera.VIEW_SIZE)[camera.INPUT_WINDOW, camera.INPUT_WINDOW, None]


def covered_by(places: np.ndarray, size: int) -> np.ndarray:
    """Booleans (size, size): where a cloud's places (n, 2) and the gaps between them lie."""
    pixels = np.floor(places)
    columns, rows = pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].astype(int).T
    hit = np.zeros((size, size), bool)
    hit[rows, columns] = True
    return ~_grown(~_grown(hit))


def _grown(mask: np.ndarray) -> np.ndarray:
    """Returns a mask (H, W) dilated by a square. SciPy's filter takes several times as long."""
    grown = mask.copy()
    for lines in (grown, grown.T):
        for _ in range(_CLOSING // 2):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return grown


def places_on_object(
    cloud: np.ndarray, rotation: np.ndarray, translation: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Where a cloud (n, 3) falls (n, 2) in a crop with this alpha (H, W).

    A crop's lens and centre are unknown, so the cloud's box is laid on the object's.
    """
    places = camera.project(cloud, rotation, translation)
    pixels = np.argwhere(alpha >= alpha.max() / 2)[:, ::-1] + 0.5
    (own_centre, own_sides), (centre, sides) = bounding_box(places), bounding_box(pixels)
    return centre + (places - own_centre) * sides.sum() / max(own_sides.sum(), 1e-6)


def project_silhouettes(
    clouds: np.ndarray, rotations: np.ndarray, translations: np.ndarray
) -> np.ndarray:
    """(B, 128, 128, 1) from clouds (B, n, 3), R (B, 3, 3) and t (B, 3)."""
    scenes = zip(clouds, rotations, translations, strict=True)
    return np.stack([project_silhouette(*scene) for scene in scenes])


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union (B,) of silhouettes (B, H, W, 1), cut at one half."""
    first, second = np.asarray(first) > 0.5, np.asarray(second) > 0.5
    union = (first | second).sum(axis=(1, 2, 3))
    return (first & second).sum(axis=(1, 2, 3)) / np.maximum(union, 1)
