"""The project's frame is ShapeNetCore v1's: +y up, front +x, box centred, box diagonal 1."""

from typing import NamedTuple

import numpy as np

from ssl_net.errors import UserError

DIRECTIONS = {
    "+x": (1, 0, 0),
    "-x": (-1, 0, 0),
    "+y": (0, 1, 0),
    "-y": (0, -1, 0),
    "+z": (0, 0, 1),
    "-z": (0, 0, -1),
}


def bounding_box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the centre and the sides (..., 1, 3) of the box around points (..., n, 3)."""
    # NumPy reduces a contiguous axis many times faster.
    columns = np.ascontiguousarray(np.swapaxes(points, -1, -2))
    low, high = columns.min(axis=-1)[..., None, :], columns.max(axis=-1)[..., None, :]
    return (low + high) / 2, high - low


def centred(points: np.ndarray) -> np.ndarray:
    """Centres points (..., n, 3) on their box."""
    return points - bounding_box(points)[0]


def to_unit_diagonal(points: np.ndarray) -> np.ndarray:
    """Centres points (..., n, 3) on their box and scales its diagonal, if any, to 1."""
    centre, sides = bounding_box(points)
    diagonal = np.linalg.norm(sides, axis=-1, keepdims=True)
    return (points - centre) / np.where(diagonal == 0, 1, diagonal)


def to_unit_side(points: np.ndarray) -> np.ndarray:
    """Centres points (..., n, 3) on their box and scales its longest side, if any, to 1."""
    centre, sides = bounding_box(points)
    longest = sides.max(axis=-1, keepdims=True)
    return (points - centre) / np.where(longest == 0, 1, longest)


class Axes(NamedTuple):
    """Where a file's objects have their top and their front, each as one of `DIRECTIONS`."""

    up: str = "+y"
    front: str = "+x"

    @property
    def rotation(self) -> np.ndarray:
        """The matrix (3, 3) that turns a point of such a file into the project's frame."""
        front, up = DIRECTIONS[self.front], DIRECTIONS[self.up]
        return np.array([front, up, np.cross(front, up)], float)

    def to_project(self, points: np.ndarray) -> np.ndarray:
        """Turns points (..., 3) of such a file into the project's frame."""
        return points @ self.rotation.T.astype(points.dtype)

    def overridden(self, up: str | None, front: str | None) -> "Axes":
        """Returns these axes, with any that the user has named in their place."""
        axes = Axes(_direction(up or self.up), _direction(front or self.front))
        if axes not in ALL_AXES:
            raise UserError(f"{axes.flags} lie along one axis; give both, at a right angle")
        return axes

    @property
    def flags(self) -> str:
        """The axes as the command line takes them."""
        return f"--up={self.up} --front={self.front}"


def _direction(text: str) -> str:
    direction = text.strip().lower().rjust(2, "+")
    if direction not in DIRECTIONS:
        raise UserError(f"--up and --front take {', '.join(DIRECTIONS)}, not {text!r}")
    return direction


ALL_AXES = tuple(Axes(up, front) for up in DIRECTIONS for front in DIRECTIONS if up[1] != front[1])
