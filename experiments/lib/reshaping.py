"""Makes new shapes from old ones, keeping them upright, as symmetric as before, and facing +x."""

import numpy as np

from ssl_net.geometry.frames import bounding_box
from ssl_net.geometry.mesh import Mesh

# A footprint whose sides differ by less than this share may be round, and is not warped.
_SQUARE = 0.04


def reshaped(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Returns the mesh with other proportions, its parts at other heights, and perhaps a taper."""
    centre, (sides,) = bounding_box(mesh.vertices)
    sides = np.maximum(sides, 1e-6)
    x, y, z = (2 * (mesh.vertices - centre) / sides).T

    # The longer side stays the longer, since that is often all that tells where the front is.
    elongation = np.log(sides[0] / sides[2])
    is_square = abs(elongation) < _SQUARE
    change = elongation * rng.uniform(-0.5, 0.5) if abs(elongation) < 1 else rng.uniform(-0.4, 0.4)
    if is_square and rng.random() < 0.25:
        change = -rng.uniform(0, 0.4)
    sides = sides * np.exp([change, change / 2 + rng.uniform(-0.35, 0.35), 0])

    y = _warped(y, rng.lognormal(0, 0.3, 4))
    half = rng.lognormal(0, 0.25, 2)
    even = np.concatenate([half, half[::-1]])
    if not is_square:
        x, z = _warped(x, even * rng.lognormal(0, 0.1, 4)), _warped(z, even)
    taper = 1 + y * rng.uniform(-0.2, 0.2) * (rng.random() < 0.25)
    return mesh._replace(vertices=np.column_stack([x * taper, y, z * taper]) * sides)


def _warped(places: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Moves places (n,) from -1 to 1 so that the range's equal parts get these relative lengths."""
    knots = 2 * np.cumsum([0, *lengths]) / lengths.sum() - 1
    return np.interp(places, np.linspace(-1, 1, len(knots)), knots)
