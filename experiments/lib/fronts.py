"""Gives an upright shape a front by a rule, which furniture mostly follows of itself."""

import numpy as np
from scipy import spatial
from scipy.spatial.transform import Rotation

from ssl_net.geometry.frames import centred
from ssl_net.geometry.mesh import Mesh, sample_surface

_DEGREES = range(0, 180, 6)
_SAMPLED, _MIRRORED = 4096, 128
# A difference in asymmetry that sampling alone can make, as a share of the diagonal.
_NOISE = 0.0015


def with_a_front(mesh: Mesh) -> Mesh:
    """Turns a mesh with a diagonal of 1 about its upright axis.

    Its best mirror plane then parts left from right, and its top leans to the back, as a chair's
    does. If two planes are as good, the wider side faces the front, as a table's does.
    """
    points = sample_surface(mesh, _SAMPLED, np.random.default_rng(0))
    tree = spatial.KDTree(points)

    def cost(degrees: float) -> float:
        turn = _turn(degrees)
        turned = points @ turn.T
        mirrored = turned[:_MIRRORED] * [1, 1, -1] + [0, 0, turned[:, 2].min() + turned[:, 2].max()]
        depth, _, width = np.ptp(turned, axis=0)
        doubts = int(depth > width) + 2 * int(degrees % 90 != 0)
        return tree.query(mirrored @ turn)[0].mean() + _NOISE * doubts

    degrees = min(_DEGREES, key=cost)
    leans_forwards = np.cov((points @ _turn(degrees).T)[:, :2].T)[0, 1] > 0
    return mesh._replace(vertices=centred(mesh.vertices @ _turn(degrees + 180 * leans_forwards).T))


def _turn(degrees: float) -> np.ndarray:
    return Rotation.from_euler("y", degrees, degrees=True).as_matrix()
