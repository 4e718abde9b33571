"""3D-R2N2's camera, which stands upright and looks at the origin.

A point p of the object is at R p + t in the camera's frame (Eq. 4): x right, y down, z ahead.
Angles are in radians.
"""

import numpy as np

VIEW_SIZE = 137
FOCAL_LENGTH = VIEW_SIZE * 35 / 32
DISTANCE_PER_RATIO = 1.75

# The networks see the middle of a view.
INPUT_SIZE = 128
INPUT_WINDOW = slice(4, 4 + INPUT_SIZE)
# 3D-LMNet scales a photographed object's longer side to this, which is usual in a view.
OBJECT_SIDE = 93


def rotations_at(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    """R (..., 3, 3) of cameras at the given angles (...)."""
    sin_a, cos_a = np.sin(azimuth), np.cos(azimuth)
    sin_e, cos_e = np.sin(elevation), np.cos(elevation)
    rows = [
        [sin_a, np.zeros_like(sin_a), -cos_a],
        [sin_e * cos_a, -cos_e, sin_e * sin_a],
        [-cos_e * cos_a, -sin_e, -cos_e * sin_a],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def angles_of(rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The azimuth and elevation (...) of cameras with the given R (..., 3, 3)."""
    azimuth = np.arctan2(rotations[..., 0, 0], -rotations[..., 0, 2])
    elevation = np.arctan2(-rotations[..., 2, 1], -rotations[..., 1, 1])
    return azimuth, elevation


def translations_at(distance_ratio: np.ndarray) -> np.ndarray:
    """t (..., 3) of cameras at 3D-R2N2's distance ratios (...)."""
    return np.multiply.outer(DISTANCE_PER_RATIO * distance_ratio, [0.0, 0.0, 1.0])


def random_cameras(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """R (count, 3, 3) and t (count, 3), drawn from the ranges of 3D-R2N2's renderings."""
    azimuth = np.radians(rng.uniform(0, 360, count))
    elevation = np.radians(rng.uniform(25, 30, count))
    return rotations_at(azimuth, elevation), translations_at(rng.uniform(0.65, 0.95, count))


def photo_cameras(
    count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """R (count, 3, 3), t (count, 3) and focal lengths (count,) of a photographer's cameras.

    They stand at any usual height, and zoom in on the object from however far.
    """
    azimuth = np.radians(rng.uniform(0, 360, count))
    elevation = np.radians(rng.triangular(-8, 15, 62, count))
    ratio = np.exp(rng.uniform(np.log(0.6), np.log(2.0), count))
    focal_lengths = FOCAL_LENGTH * ratio / rng.uniform(0.72, 0.9, count)
    return rotations_at(azimuth, elevation), translations_at(ratio), focal_lengths


def project(
    points: np.ndarray,
    rotation: np.ndarray,
    translation: np.ndarray,
    focal_length: float = FOCAL_LENGTH,
) -> np.ndarray:
    """(u, v) (..., n, 2) of points (n, 3), seen from cameras R (..., 3, 3) and t (..., 3).

    They fall in column floor(u) and row floor(v) of a view.
    """
    # With the points along the last axis, NumPy is several times as fast.
    seen = rotation @ points.T + translation[..., None]
    return (VIEW_SIZE / 2 + focal_length * seen[..., :2, :] / seen[..., 2:, :]).swapaxes(-1, -2)


def degrees_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle (...) of the turn from one rotation (..., 3, 3) to another."""
    chord = np.linalg.norm(first - second, axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))
