"""Estimates how likely a cloud of the shipped model is to have the object's shape."""

import numpy as np
from scipy import spatial, special

from ssl_net.geometry.frames import to_unit_side
from ssl_net.geometry.silhouettes import covered_by, iou, places_on_object

# A cloud counts as right below this CD x 100, in the camera's frame.
RIGHT_BELOW = 10
DOUBTFUL_BELOW = 0.7
# `experiments/check_confidence.py --fit` gives these factors for the weights of this digest.
FITTED_TO = "c227a50963613608"
_FACTORS = (-1.582, -5.023, -1.545, -0.239, 0.355, -16.794)

_SAMPLED, _NEIGHBOUR = 512, 8


def evidence_of(cloud: np.ndarray, from_mirror: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Returns the logarithms of five signs of error, and then a constant, as (6,).

    The signs are how far the two clouds disagree, how sparse the cloud is, how deep it is, how
    badly its projection fits the mask, and the mask's area.

    Args:
        cloud: (n, 3), in the camera's frame.
        from_mirror: (n, 3), likewise, of the mirrored picture.
        alpha: (S, S), of the framed picture.
    """
    own, other = to_unit_side(cloud), to_unit_side(from_mirror * [-1, 1, 1])
    near_own, near_other = spatial.KDTree(own), spatial.KDTree(other)
    apart = near_own.query(other[:_SAMPLED])[0] + near_other.query(own[:_SAMPLED])[0]
    gaps = near_own.query(own[:_SAMPLED], [_NEIGHBOUR])[0]
    covered = covered_by(places_on_object(cloud, np.eye(3), np.zeros(3), alpha), len(alpha))
    (fit,) = iou(covered[None, ..., None], alpha[None, ..., None])
    signs = [apart.mean(), gaps.mean(), np.ptp(own[:, 2]), 1.01 - fit, alpha.mean()]
    return np.append(np.log(1e-4 + np.array(signs)), 1)


def confidence_from(evidence: np.ndarray) -> np.ndarray:
    """Returns the probability (B,) that each cloud is right, given its evidence (B, 6)."""
    return special.expit(evidence @ _FACTORS)


def doubts(confidence: np.ndarray | None) -> list[str]:
    """Returns the warning that one cloud's confidence (1,) calls for, if any."""
    if confidence is None or confidence[0] >= DOUBTFUL_BELOW:
        return []
    return [
        f"the shape may be wrong (confidence {confidence[0]:.2f}); "
        "try a photograph that shows a corner of the upright object"
    ]
