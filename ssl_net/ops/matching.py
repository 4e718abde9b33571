"""Computes the earth mover's distance, exactly or approximately."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net.interrupts import call_interruptibly
from ssl_net.ops import library
from ssl_net.ops.arguments import Points, as_clouds

DEFAULT_TOLERANCE = 1e-4
# Matching clouds of more points than this can take long enough for Ctrl-C to be missed.
_MOST_QUICK_POINTS = 2048


class Matching(NamedTuple):
    """Holds a one-to-one matching. The optimum lies between `lower_bound` and `distance`.

    Anyone can check the bound: it is at most mean_i min_j (|a_i - b_j| + prices_j) - mean(prices),
    or else 0, and no matching costs less than that.
    """

    distance: tf.Tensor  # (B,): the mean over the pairs. It alone has a gradient.
    index_a_to_b: tf.Tensor  # (B, n): a permutation.
    lower_bound: tf.Tensor  # (B,)
    prices: tf.Tensor  # (B, n), of b's points.


def optimal_matching(a: Points, b: Points, *, tolerance: float = DEFAULT_TOLERANCE) -> Matching:
    """Pairs each point of a with its own point of b, for the least mean unsquared distance.

    Args:
        a: (B, n, 3).
        b: (B, n, 3).
        tolerance: The distance exceeds its lower bound by at most this share of itself, or by 1e-6
            of the longest side of the clouds' box if that is more.
    """
    if not 0 <= tolerance <= 1:
        raise ValueError(f"tolerance must be from 0 to 1, not {tolerance}")
    clouds = as_clouds({"a": a, "b": b})
    n, m = (points.shape[1] for points in clouds.points)
    if n and m and n != m:
        raise ValueError(
            f"EMD needs clouds of equal size; a has {n} and b has {m}. "
            "Sample one down, or use approx_match_cost"
        )
    # A tape would not see an op on another thread, but no tape can be watching an array.
    are_arrays = tf.executing_eagerly() and isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    match = _match_interruptibly if are_arrays and n > _MOST_QUICK_POINTS else _match
    distances, *proof = match(clouds.points[0], clouds.points[1], tolerance)
    results = [tf.reduce_mean(distances, axis=1), *map(tf.stop_gradient, proof)]
    return Matching(*map(clouds.shaped, results))


def _match(a: tf.Tensor, b: tf.Tensor, tolerance: float) -> Any:
    return library.run("match", a, b, tolerance=float(tolerance))


def _match_interruptibly(a: tf.Tensor, b: tf.Tensor, tolerance: float) -> Any:
    """Runs the op on another thread, but on the device that this thread's scope chooses."""
    library.load()
    device = tf.identity(a).device

    def match() -> Any:
        with tf.device(device):
            return _match(a, b, tolerance)

    return call_interruptibly(match)


def earth_movers_distance(
    a: Points, b: Points, *, tolerance: float = DEFAULT_TOLERANCE
) -> tf.Tensor:
    """Returns the EMD (B,) between clouds (B, n, 3), which is the paper's Eq. 9 divided by n."""
    return optimal_matching(a, b, tolerance=tolerance).distance


def approx_match_cost(a: Points, b: Points) -> tf.Tensor:
    """Returns the mean distance that Fan et al.'s approximate matching moves mass over.

    It is meant for clouds about 1 across, lies well above the EMD, and is not symmetric.
    Its gradient holds the matching constant.

    Args:
        a: (B, n, 3).
        b: (B, m, 3).

    Returns:
        (B,).
    """
    clouds = as_clouds({"a": a, "b": b})
    return clouds.shaped(library.run("approx_match", *clouds.points).cost)
