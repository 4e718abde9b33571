"""Chooses evenly spread subsets of clouds."""

import tensorflow as tf

from ssl_net.ops import library
from ssl_net.ops.arguments import Points, as_clouds


def farthest_point_sample(points: Points, n: int) -> tf.Tensor:
    """Chooses point 0, then each time the point farthest from those chosen so far.

    Args:
        points: (B, m, 3), all finite.
        n: How many to choose, from 1 to m.

    Returns:
        Distinct indices (B, n). The first k of them are the sample of size k.
    """
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    clouds = as_clouds({"points": points})
    return clouds.shaped(library.run("farthest_point_sample", *clouds.points, count=n))
