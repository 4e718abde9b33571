"""Aligns clouds rigidly."""

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.arguments import Points, as_clouds


def icp(
    source: Points, target: Points, *, max_rounds: int = 1000, tolerance: float = 1e-10
) -> tuple[tf.Tensor, tf.Tensor]:
    """Runs point-to-point ICP from the identity, with no rejection of pairs. It has no gradient.

    Args:
        source: (B, n, 3).
        target: (B, m, 3).
        max_rounds: The most rounds to run.
        tolerance: It stops once the mean distance changes by less than this.

    Returns:
        A rotation R (B, 3, 3) and a translation t (B, 3): R p + t moves `source` onto `target`.
        Both are NaN for a pair with a coordinate that is not finite.
    """
    if not (max_rounds >= 0 and 0 <= tolerance < 1e38):
        raise ValueError("max_rounds and tolerance must be finite and at least 0")
    clouds = as_clouds({"source": source, "target": target})
    rotation, translation = map(
        tf.stop_gradient,
        library.run("icp", *clouds.points, count=max_rounds, tolerance=float(tolerance)),
    )
    if clouds.origin is not None:
        origin = clouds.origin[:, 0]
        shift = origin - tf.linalg.matvec(tf.cast(rotation, tf.float64), origin)
        translation += tf.cast(shift, tf.float32)
    return clouds.shaped(rotation), clouds.shaped(translation)
