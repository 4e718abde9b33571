"""Silhouettes of clouds by plain projection, and the overlap of two silhouettes."""

import numpy as np
from scipy import ndimage

from ssl_net.geometry import camera

# Wide enough to close the gaps between 2048 points on a surface.
_CLOSING = (5, 5)


def project_silhouette(
    cloud: np.ndarray, rotation: np.ndarray, translation: np.ndarray
) -> np.ndarray:
    """Where a cloud (n, 3) covers the networks' window, as booleans (128, 128, 1)."""
    pixels = np.floor(camera.project(cloud, rotation, translation))
    columns, rows = pixels[((pixels >= 0) & (pixels < camera.VIEW_SIZE)).all(axis=1)].astype(int).T
    hit = np.zeros((camera.VIEW_SIZE, camera.VIEW_SIZE), np.uint8)
    hit[rows, columns] = 1
    closed = ndimage.grey_closing(hit, _CLOSING)
    return closed[camera.INPUT_WINDOW, camera.INPUT_WINDOW, None] > 0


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
