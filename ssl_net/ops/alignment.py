"""Rigid alignment of clouds."""

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.checks import Points, as_pair


def icp(
    source: Points, target: Points, *, max_rounds: int = 1000, tolerance: float = 1e-10
) -> tuple[tf.Tensor, tf.Tensor]:
    """Point-to-point ICP from the identity, with no rejection of pairs. It has no gradient.

    Args:
        source: (B, n, 3).
        target: (B, m, 3).
        max_rounds: The most rounds to run.
        tolerance: It stops once the mean distance changes by less than this.

    Returns:
        A rotation R (B, 3, 3) and a translation t (B, 3): R p + t moves `source` onto `target`.
        Both are NaN for a pair with a coordinate that is not finite.
    """
    source, target = as_pair(source, target, names=("source", "target"))
    rotation, translation = library.load().ssl_net_icp(
        source, target, max_rounds=max_rounds, tolerance=tolerance
    )
    return tf.stop_gradient(rotation), tf.stop_gradient(translation)
