"""The project's one camera. It is 3D-R2N2's, which stands upright and looks at the origin.

A point p of the object is at R p + t in the camera's frame (Eq. 4): x right, y down, z ahead.
Angles are in radians. A function with an `xp` argument takes tensors if it is given `keras.ops`.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

# The paper's networks see the middle 128 pixels of 3D-R2N2's 137. `Viewport` gives other sizes.
INPUT_SIZE, VIEW_SIZE = 128, 137
FOCAL_LENGTH = VIEW_SIZE * 35 / 32
DISTANCE_PER_RATIO = 1.75
USUAL_DISTANCE = 0.8 * DISTANCE_PER_RATIO
# 3D-LMNet scales a photographed object's longer side to this, which is usual in a view.
_OBJECT_SIDE = 93


class Viewport(NamedTuple):
    """The pixel measures that follow from the side of the networks' input.

    A stored view is that input with a border around it, which augmentation can draw on.
    """

    size: int = INPUT_SIZE

    @classmethod
    def of_view(cls, view_size: int) -> "Viewport":
        """Returns the viewport whose stored views have this side."""
        return next(each for each in map(cls, range(view_size)) if each.view_size == view_size)

    @property
    def scale(self) -> float:
        """The size relative to the paper's 128 pixels."""
        return self.size / INPUT_SIZE

    @property
    def view_size(self) -> int:
        """The side of a stored view: 137 for the paper's 128."""
        return self.size + 2 * self.window.start + 1

    @property
    def window(self) -> slice:
        """The rows, and the columns, of a stored view that the networks see."""
        border = self.size // 32
        return slice(border, border + self.size)

    @property
    def centre(self) -> float:
        """The row, and the column, at which the camera's axis meets the networks' input."""
        return self.view_size / 2 - self.window.start

    @property
    def focal_length(self) -> float:
        """The focal length in pixels of 3D-R2N2's lens."""
        return FOCAL_LENGTH * self.scale

    @property
    def object_side(self) -> int:
        """The longer side in pixels that a photographed object is scaled to."""
        return round(_OBJECT_SIDE * self.scale)


INPUT_WINDOW = Viewport().window


def rotations_at(azimuth: Any, elevation: Any, xp: ModuleType = np) -> Any:
    """Returns R (..., 3, 3) of cameras at the given angles (...)."""
    sin_a, cos_a = xp.sin(azimuth), xp.cos(azimuth)
    sin_e, cos_e = xp.sin(elevation), xp.cos(elevation)
    rows = [
        [sin_a, xp.zeros_like(sin_a), -cos_a],
        [sin_e * cos_a, -cos_e, sin_e * sin_a],
        [-cos_e * cos_a, -sin_e, -cos_e * sin_a],
    ]
    return xp.stack([xp.stack(row, axis=-1) for row in rows], axis=-2)


def angles_of(rotations: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """Returns the azimuth and elevation (...) of cameras with the given R (..., 3, 3)."""
    azimuth = xp.arctan2(rotations[..., 0, 0], -rotations[..., 0, 2])
    elevation = xp.arctan2(-rotations[..., 2, 1], -rotations[..., 1, 1])
    return azimuth, elevation


def translations_at(distance_ratio: np.ndarray) -> np.ndarray:
    """Returns t (..., 3) of cameras at 3D-R2N2's distance ratios (...)."""
    return np.multiply.outer(DISTANCE_PER_RATIO * distance_ratio, [0.0, 0.0, 1.0])


def pose_at(position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns R (3, 3) and t (3,) of the camera at a position (3,) in the object's frame."""
    x, y, z = position
    rotation = rotations_at(np.arctan2(z, x), np.arctan2(y, np.hypot(x, z)))
    return rotation, np.array([0, 0, np.linalg.norm(position)])


def random_cameras(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws R (count, 3, 3) and t (count, 3) from the ranges of 3D-R2N2's renderings."""
    azimuth = np.radians(rng.uniform(0, 360, count))
    elevation = np.radians(rng.uniform(25, 30, count))
    return rotations_at(azimuth, elevation), translations_at(rng.uniform(0.65, 0.95, count))


def photo_cameras(
    count: int, rng: np.random.Generator, usual_focal_length: float = FOCAL_LENGTH
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draws R (count, 3, 3), t (count, 3) and focal lengths (count,) of a photographer's cameras.

    They stand at any usual height and distance, and zoom until the object has the usual size.
    """
    azimuth = np.radians(rng.uniform(0, 360, count))
    elevation = np.radians(rng.triangular(-8, 15, 62, count))
    ratio = np.exp(rng.uniform(np.log(0.6), np.log(2.0), count))
    focal_lengths = usual_focal_length * ratio / rng.uniform(0.72, 0.9, count)
    return rotations_at(azimuth, elevation), translations_at(ratio), focal_lengths


def intrinsics(focal_length: float = FOCAL_LENGTH, view_size: int = VIEW_SIZE) -> np.ndarray:
    """Returns the camera's matrix K (3, 3)."""
    centre = view_size / 2
    return np.array([[focal_length, 0, centre], [0, focal_length, centre], [0, 0, 1]])


def pinhole(xy: Any, z: Any, focal_length: Any, centre: Any) -> Any:
    """Returns the picture coordinates of points in the camera's frame, as arrays or as tensors."""
    return centre + focal_length * xy / z


def project(
    points: np.ndarray,
    rotation: np.ndarray,
    translation: np.ndarray,
    focal_length: float = FOCAL_LENGTH,
    view_size: int = VIEW_SIZE,
) -> np.ndarray:
    """Returns (u, v) (..., n, 2) of points (n, 3), seen from cameras R (..., 3, 3) and t (..., 3).

    A point falls in column floor(u) and row floor(v) of a stored view.
    """
    # With the points along the last axis, NumPy is several times as fast.
    seen = rotation @ points.T + translation[..., None]
    return pinhole(seen[..., :2, :], seen[..., 2:, :], focal_length, view_size / 2).swapaxes(-1, -2)


def degrees_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the angle (...) of the turn from one rotation (..., 3, 3) to another."""
    chord = np.linalg.norm(first - second, axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))
