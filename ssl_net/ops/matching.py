"""The earth mover's distance, exact and approximate."""

from typing import NamedTuple

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.arguments import Points, as_clouds

DEFAULT_TOLERANCE = 1e-4


class Matching(NamedTuple):
    """`lower_bound` <= the optimum <= `distance`.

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
    distances, *proof = library.run("match", *clouds.points, tolerance=float(tolerance))
    results = [tf.reduce_mean(distances, axis=1), *map(tf.stop_gradient, proof)]
    return Matching(*map(clouds.shaped, results))


def earth_movers_distance(
    a: Points, b: Points, *, tolerance: float = DEFAULT_TOLERANCE
) -> tf.Tensor:
    """`optimal_matching`'s distance (B,) between clouds (B, n, 3): the paper's Eq. 9 over n."""
    return optimal_matching(a, b, tolerance=tolerance).distance


def approx_match_cost(a: Points, b: Points) -> tf.Tensor:
    """The mean distance that Fan et al.'s approximate matching moves mass over.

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
