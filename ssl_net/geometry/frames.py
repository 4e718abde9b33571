"""The project's frame is ShapeNetCore v1's: +y up, front +x, box centred, box diagonal 1."""

import numpy as np


def bounding_box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sides (..., 1, 3) of the box around points (..., n, 3)."""
    # NumPy reduces a contiguous axis many times faster.
    columns = np.ascontiguousarray(np.swapaxes(points, -1, -2))
    low, high = columns.min(axis=-1)[..., None, :], columns.max(axis=-1)[..., None, :]
    return (low + high) / 2, high - low


def to_unit_diagonal(points: np.ndarray) -> np.ndarray:
    """Centres points (..., n, 3) on their box and scales its diagonal to 1."""
    centre, sides = bounding_box(points)
    return (points - centre) / np.linalg.norm(sides, axis=-1, keepdims=True)


def to_unit_side(points: np.ndarray) -> np.ndarray:
    """Centres points (..., n, 3) on their box and scales its longest side, if any, to 1."""
    centre, sides = bounding_box(points)
    longest = sides.max(axis=-1, keepdims=True)
    return (points - centre) / np.where(longest == 0, 1, longest)
