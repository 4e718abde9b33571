"""Compiled point-cloud ops. The library is built at the first call and cached."""

from ssl_net.ops.alignment import icp
from ssl_net.ops.distances import chamfer_distance, earth_movers_distance, nearest_neighbors
from ssl_net.ops.sampling import farthest_point_sample

__all__ = [
    "chamfer_distance",
    "earth_movers_distance",
    "farthest_point_sample",
    "icp",
    "nearest_neighbors",
]
