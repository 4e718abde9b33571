"""Finds nearest neighbours, and computes the chamfer distance."""

import functools
from typing import Literal, NamedTuple

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.arguments import Clouds, Points, as_clouds

Reduction = Literal["mean", "sum"]


class Neighbors(NamedTuple):
    """Holds squared distances and indices: (B, n) from a to b, then (B, m) from b to a."""

    squared_a_to_b: tf.Tensor
    index_a_to_b: tf.Tensor
    squared_b_to_a: tf.Tensor
    index_b_to_a: tf.Tensor


class UnsquaredNeighbors(NamedTuple):
    """Holds distances and indices: (B, n) from a to b, then (B, m) from b to a."""

    distance_a_to_b: tf.Tensor
    index_a_to_b: tf.Tensor
    distance_b_to_a: tf.Tensor
    index_b_to_a: tf.Tensor


def nearest_neighbors(
    a: Points,
    b: Points,
    *,
    a_lengths: Points | None = None,
    b_lengths: Points | None = None,
    squared: bool = True,
) -> Neighbors | UnsquaredNeighbors:
    """Finds each point's nearest point in the other cloud; the first one on a tie.

    Args:
        a: (B, n, 3).
        b: (B, m, 3).
        a_lengths: (B,). The points past these are padding, and get distance 0 and index -1.
        b_lengths: (B,), likewise.
        squared: Whether the distances are squared.
    """
    clouds = as_clouds({"a": a, "b": b}, a_lengths, b_lengths)
    found = map(clouds.shaped, _search(clouds, squared))
    return Neighbors(*found) if squared else UnsquaredNeighbors(*found)


def chamfer_distance(
    a: Points,
    b: Points,
    *,
    a_lengths: Points | None = None,
    b_lengths: Points | None = None,
    squared: bool = False,
    reduction: Reduction = "mean",
) -> tf.Tensor:
    """Returns the mean nearest distance from a to b, plus the same from b to a.

    Args:
        a: (B, n, 3).
        b: (B, m, 3).
        a_lengths: (B,). The points past these are padding, and may hold anything.
        b_lengths: (B,), likewise.
        squared: Whether each distance is squared.
        reduction: Over the points. `squared=True, reduction="sum"` is the paper's Eq. 1.

    Returns:
        (B,).
    """
    if reduction not in ("mean", "sum"):
        raise ValueError(f"reduction must be 'mean' or 'sum', not {reduction!r}")

    def reduce(distances: tf.Tensor, lengths: tf.Tensor | None) -> tf.Tensor:
        if reduction == "sum":
            return tf.reduce_sum(distances, axis=1)
        if lengths is None:
            return tf.reduce_mean(distances, axis=1)
        return tf.reduce_sum(distances, axis=1) / tf.cast(lengths, tf.float32)

    clouds = as_clouds({"a": a, "b": b}, a_lengths, b_lengths)
    to_b, _, to_a, _ = _search(clouds, squared)
    return clouds.shaped(reduce(to_b, clouds.lengths[0]) + reduce(to_a, clouds.lengths[1]))


def _search(clouds: Clouds, squared: bool) -> tuple[tf.Tensor, ...]:
    lengths = [_no_lengths() if count is None else count for count in clouds.lengths]
    return library.run("nearest_neighbors", *clouds.points, *lengths, squared=bool(squared))


@functools.cache
def _no_lengths() -> tf.Tensor:
    """Returns an empty tensor, cached because making it costs more than a small search."""
    with tf.init_scope(), tf.device("CPU:0"):
        return tf.zeros([0], tf.int32)
