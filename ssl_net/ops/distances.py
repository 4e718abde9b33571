"""Distances between clouds.

The kernels return indices alone. Distances are gathered from them here, so TensorFlow derives
the gradients. A pair of clouds with any NaN or infinite coordinate gives NaN.
"""

from typing import Literal, NamedTuple

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.checks import Points, as_pair


class Neighbors(NamedTuple):
    """Squared distances and indices: (B, n) from a to b, then (B, m) from b to a."""

    squared_a_to_b: tf.Tensor
    index_a_to_b: tf.Tensor
    squared_b_to_a: tf.Tensor
    index_b_to_a: tf.Tensor


def nearest_neighbors(a: Points, b: Points) -> Neighbors:
    """Finds each point's nearest point in the other cloud; the first one on a tie.

    Args:
        a: (B, n, 3).
        b: (B, m, 3).
    """
    a, b = as_pair(a, b)
    in_b = library.load().ssl_net_nearest_neighbors(a, b)
    in_a = library.load().ssl_net_nearest_neighbors(b, a)
    return Neighbors(_squared_distances(a, b, in_b), in_b, _squared_distances(b, a, in_a), in_a)


def chamfer_distance(
    a: Points, b: Points, *, squared: bool = False, reduction: Literal["mean", "sum"] = "mean"
) -> tf.Tensor:
    """The mean nearest distance from a to b, plus the same from b to a.

    Args:
        a: (B, n, 3).
        b: (B, m, 3).
        squared: Whether each distance is squared.
        reduction: Over the points. `squared=True, reduction="sum"` is the paper's Eq. 1.

    Returns:
        (B,).
    """
    if reduction not in ("mean", "sum"):
        raise ValueError(f"reduction must be 'mean' or 'sum', not {reduction!r}")
    reduce = tf.reduce_mean if reduction == "mean" else tf.reduce_sum
    a_to_b, _, b_to_a, _ = nearest_neighbors(a, b)
    if not squared:
        a_to_b, b_to_a = safe_root(a_to_b), safe_root(b_to_a)
    return reduce(a_to_b, axis=1) + reduce(b_to_a, axis=1)


def earth_movers_distance(a: Points, b: Points) -> tf.Tensor:
    """The mean unsquared distance under the best one-to-one matching: Eq. 9 over n.

    It exceeds the optimum by at most 1e-4 of itself or 1e-6 of the clouds' extent.

    Args:
        a: (B, n, 3).
        b: (B, n, 3).

    Returns:
        (B,).
    """
    a, b = as_pair(a, b)
    if not a.shape[1:].is_compatible_with(b.shape[1:]):
        raise ValueError(
            f"EMD needs clouds of equal size; a has {a.shape[1]} and b has {b.shape[1]}"
        )
    match = library.load().ssl_net_match(a, b)
    return tf.reduce_mean(safe_root(_squared_distances(a, b, match)), axis=1)


def safe_root(squared: tf.Tensor) -> tf.Tensor:
    """A square root whose gradient at zero is zero, not NaN."""
    is_zero = tf.equal(squared, 0.0)
    return tf.where(is_zero, 0.0, tf.sqrt(tf.where(is_zero, 1.0, squared)))


def _squared_distances(a: tf.Tensor, b: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    """(B, n) from each point of `a` to the point of `b` at `index`."""
    squared = tf.reduce_sum(tf.square(a - tf.gather(b, index, batch_dims=1)), axis=2)
    # A search skips NaN points, which would leave a plausible number.
    finite = _is_finite(a) & _is_finite(b)
    return tf.where(finite[:, None], squared, float("nan"))


def _is_finite(clouds: tf.Tensor) -> tf.Tensor:
    return tf.reduce_all(tf.math.is_finite(clouds), axis=[1, 2])
