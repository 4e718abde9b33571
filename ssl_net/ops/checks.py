"""Turns arguments into float32 clouds. The kernels check the sizes that only show at run time."""

from typing import TypeAlias

import tensorflow as tf
from numpy.typing import ArrayLike

Points: TypeAlias = tf.Tensor | ArrayLike


def as_clouds(points: Points, name: str) -> tf.Tensor:
    """Returns `points` as a float32 tensor (B, n, 3), or raises an error that names it."""
    clouds = tf.cast(points, tf.float32)
    if not clouds.shape.is_compatible_with([None, None, 3]):
        raise ValueError(f"{name} must have shape (batch, points, 3), not {clouds.shape}")
    clouds = tf.ensure_shape(clouds, [None, None, 3])
    if clouds.shape[1] == 0:
        raise ValueError(f"{name} must hold at least one point")
    return clouds


def as_pair(
    a: Points, b: Points, names: tuple[str, str] = ("a", "b")
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns clouds (B, n, 3) and (B, m, 3)."""
    first, second = as_clouds(a, names[0]), as_clouds(b, names[1])
    if not first.shape[:1].is_compatible_with(second.shape[:1]):
        raise ValueError(
            f"{names[0]} and {names[1]} must hold as many clouds, "
            f"not {first.shape[0]} and {second.shape[0]}"
        )
    return first, second
