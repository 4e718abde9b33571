"""Turns arguments into batches of float32 clouds. The kernels check what only shows at run time."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import tensorflow as tf
from numpy.typing import ArrayLike

Points: TypeAlias = tf.Tensor | ArrayLike

_FITS_FLOAT32 = (tf.float32, tf.float16, tf.bfloat16)


class Clouds(NamedTuple):
    """Holds the clouds that an op was called with, in the order of its arguments."""

    points: list[tf.Tensor]  # Each (B, n, 3).
    lengths: list[tf.Tensor | None]  # Each (B,).
    origin: tf.Tensor | None  # (B, 1, 3), float64: what was subtracted from the points.
    batch_shape: tf.Tensor | None  # The caller's batch shape, if it is not (B,).

    def shaped(self, result: tf.Tensor) -> tf.Tensor:
        """Returns a result (B, ...), without its first axis if the caller's clouds had none."""
        if self.batch_shape is None:
            return result
        return tf.reshape(result, tf.concat([self.batch_shape, tf.shape(result)[1:]], axis=0))


def as_clouds(named: Mapping[str, Points], *lengths: Points | None) -> Clouds:
    """Checks clouds (B, n, 3) or (n, 3), and their lengths if any. Errors use the given names."""
    tensors = {name: _as_tensor(points, name) for name, points in named.items()}
    first, *_, last = [*tensors.values()] * 2
    if not first.shape[:-2].is_compatible_with(last.shape[:-2]):
        raise ValueError(
            f"{' and '.join(named)} must hold as many clouds, and be both batches or neither; "
            f"their shapes are {first.shape} and {last.shape}"
        )
    batch_shape = None if first.shape.rank == 3 else tf.shape(first)[:-2]
    points = [_as_batch(tensor) for tensor in tensors.values()]
    counts = [
        _as_lengths(given, cloud, name)
        for given, cloud, name in zip(lengths or [None] * len(named), points, named, strict=True)
    ]

    origin = None
    if any(cloud.dtype not in _FITS_FLOAT32 for cloud in points):
        points = [tf.cast(cloud, tf.float64) for cloud in points]
        origin = _nearest_corner(points, counts)
        points = [cloud - origin for cloud in points]
    points = [
        cloud if cloud.dtype == tf.float32 else tf.cast(cloud, tf.float32) for cloud in points
    ]
    return Clouds(points, counts, origin, batch_shape)


def _as_tensor(points: Points, name: str) -> tf.Tensor:
    is_sequence = isinstance(points, list | tuple)
    tensor = tf.convert_to_tensor(points, dtype_hint=tf.float64 if is_sequence else None)
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        raise TypeError(f"{name} must hold real numbers, not {tensor.dtype.name}")
    shape = tensor.shape
    if shape.rank is not None:
        if shape.rank not in (2, 3) or shape[-1] not in (3, None):
            raise ValueError(
                f"{name} must have shape (batch, points, 3) or (points, 3), not {shape}"
            )
        if shape[-2] == 0:
            raise ValueError(f"{name} must hold at least one point")
    return tensor


def _as_batch(tensor: tf.Tensor) -> tf.Tensor:
    if tensor.shape.rank is None:
        shape = tf.shape(tensor)
        return tf.reshape(tensor, [tf.reduce_prod(shape[:-2]), shape[-2], shape[-1]])
    return tensor if tensor.shape.rank == 3 else tf.expand_dims(tensor, 0)


def _as_lengths(lengths: Points | None, cloud: tf.Tensor, name: str) -> tf.Tensor | None:
    if lengths is None:
        return None
    tensor = tf.convert_to_tensor(lengths, dtype_hint=tf.int64)
    if not tensor.dtype.is_integer:
        raise TypeError(f"{name}_lengths must hold integers, not {tensor.dtype.name}")
    known, size = tf.get_static_value(tensor), cloud.shape[1]
    if known is not None and size and ((known < 1) | (known > size)).any():
        raise ValueError(f"{name}_lengths must be from 1 to {size}, not {known}")
    tensor = tf.reshape(tf.saturate_cast(tensor, tf.int32), [-1])
    if not tensor.shape.is_compatible_with(cloud.shape[:1]):
        raise ValueError(f"{name}_lengths must hold one number for each of {cloud.shape[0]} clouds")
    return tensor


def _nearest_corner(clouds: list[tf.Tensor], lengths: list[tf.Tensor | None]) -> tf.Tensor:
    """Returns the point (B, 1, 3) of the clouds' box that is nearest to zero.

    Measured from it, no coordinate grows, and float32 spends no digits on an offset.
    """
    unpadded = [
        cloud
        if count is None
        else tf.where(tf.sequence_mask(count, tf.shape(cloud)[1])[..., None], cloud, cloud[:, :1])
        for cloud, count in zip(clouds, lengths, strict=True)
    ]
    points = tf.stop_gradient(tf.concat(unpadded, axis=1))
    low, high = tf.reduce_min(points, 1, keepdims=True), tf.reduce_max(points, 1, keepdims=True)
    return tf.clip_by_value(tf.zeros_like(low), low, high)
