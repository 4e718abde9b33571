"""Compiled point-cloud ops. The library is built at the first call and cached.

Shapes are given for batches. Single clouds (n, 3) give results without the first axis.
"""

from ssl_net.ops import gradients  # noqa: F401
from ssl_net.ops.alignment import icp
from ssl_net.ops.keras_losses import ApproxMatchLoss, ChamferLoss, EarthMoversLoss
from ssl_net.ops.matching import approx_match_cost, earth_movers_distance, optimal_matching
from ssl_net.ops.neighbors import chamfer_distance, nearest_neighbors
from ssl_net.ops.sampling import farthest_point_sample

__all__ = [
    "ApproxMatchLoss",
    "ChamferLoss",
    "EarthMoversLoss",
    "approx_match_cost",
    "chamfer_distance",
    "earth_movers_distance",
    "farthest_point_sample",
    "icp",
    "nearest_neighbors",
    "optimal_matching",
]
