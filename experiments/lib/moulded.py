"""Generates smooth solids, as toys, vessels and appliances are. Most meshes have facets."""

import colorsys
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

from ssl_net.geometry.mesh import Mesh

_CELLS = 40
_MIRROR = np.array([1, 1, -1], np.float32)

# Maps places (n, 3) to their distances (n,) from a surface, which are negative inside.
_Field = Callable[[np.ndarray], np.ndarray]


def moulded(rng: np.random.Generator) -> Mesh:
    """Returns a body with parts melted onto it. Most are the same on the left and the right."""
    is_symmetric, is_grown = rng.random() < 0.8, rng.random() < 0.45
    bodies = [(np.zeros(3), np.exp(rng.uniform(-1.7, -0.7, 3)), np.eye(3))]
    for _ in range(rng.integers(1, 7)):
        centre, halves, turn = bodies[rng.integers(len(bodies)) * rng.integers(2)]
        direction = rng.integers(-1, 2, 3) + rng.normal(0, 0.3 if is_grown else 0.05, 3)
        direction[2] *= rng.random() < 0.5
        direction /= np.linalg.norm(direction)
        own = np.maximum(halves.max() * np.exp(rng.uniform(-1.9, -0.1, 3)), 0.045)
        lean = rng.normal(0, 0.5, 3) * (is_grown or rng.random() < 0.25)
        own_turn = Rotation.from_rotvec(
            lean * [direction[2] != 0, direction[2] != 0, 1]
        ).as_matrix()
        place = centre + turn @ (0.85 * halves * direction) + 0.6 * own_turn @ (own * direction)
        bodies.append((place, own, own_turn))
    parts = [
        _placed(_solid(halves, is_grown, rng), centre, turn) for centre, halves, turn in bodies
    ]

    def distances(places: np.ndarray) -> np.ndarray:
        # With both sides alike, only the parts on the right are seen, and then mirrored.
        folded = np.maximum(places, places * _MIRROR) if is_symmetric else places
        return np.stack([part(folded) for part in parts])

    reach = max(np.abs(centre).max() + 1.5 * halves.max() for centre, halves, _ in bodies) + 0.1
    low, high = _box_around(distances, reach)
    step = np.prod(high - low) ** (1 / 3) / _CELLS
    axes = [np.arange(low[axis], high[axis] + step, step, dtype=np.float32) for axis in range(3)]
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    melt = rng.uniform(0.015, 0.05) if is_grown else rng.uniform(0.004, 0.02)
    each = distances(places.reshape(-1, 3))
    nearest = each.min(axis=0)
    field = nearest - melt * np.log(np.exp((nearest - each) / melt).sum(axis=0))
    field = np.pad(field.reshape(places.shape[:3]), 1, constant_values=step)
    vertices, faces, *_ = marching_cubes(field, 0, spacing=(step,) * 3)
    vertices += low - step

    paints = np.array([colorsys.hsv_to_rgb(*rng.uniform((0, 0, 0.15), 1)) for _ in parts])
    paints[rng.random(len(parts)) < 0.6] = paints[0]
    return Mesh(vertices, faces, paints[distances(vertices[faces[:, 0]]).argmin(axis=0)])


def _box_around(distances: _Field, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the corners of a box that holds every part, from a coarse grid."""
    line, step = np.linspace(-reach, reach, 20, retstep=True)
    places = np.stack(np.meshgrid(line, line, line), axis=-1).reshape(-1, 3)
    near = places[distances(places).min(axis=0) < step]
    return near.min(axis=0) - step, near.max(axis=0) + step


def _placed(solid: _Field, centre: np.ndarray, turn: np.ndarray) -> _Field:
    # A part on the left is the mirror image of one on the right.
    side = _MIRROR if centre[2] < 0 else np.ones(3)
    centre, turn = (centre * side).astype(np.float32), (side[:, None] * turn).astype(np.float32)
    return lambda places: solid((places - centre) @ turn)


def _solid(halves: np.ndarray, is_grown: bool, rng: np.random.Generator) -> _Field:
    """Returns an egg, a rounded box, a tapering drum or a ring, of about these half sides."""
    halves = halves.astype(np.float32)
    kind = rng.choice(4, p=(0.75, 0.1, 0.1, 0.05) if is_grown else (0.1, 0.35, 0.4, 0.15))
    axis = rng.choice(3, p=(0.2, 0.55, 0.25))
    across = [other for other in range(3) if other != axis]
    rounding, radius = halves.min() * rng.uniform(0.1, 0.9), halves[across].mean()
    taper, thickness = rng.uniform(-0.4, 0.4) * rng.integers(2), max(0.035, 0.2 * radius)

    def from_axis(places: np.ndarray) -> np.ndarray:
        return np.hypot(*places[:, across].T)

    def rounded(*beyond: np.ndarray) -> np.ndarray:
        inner = np.stack(beyond) + rounding
        outside = np.sqrt(np.square(np.maximum(inner, 0)).sum(axis=0))
        return outside + np.minimum(inner.max(axis=0), 0) - rounding

    def egg(places: np.ndarray) -> np.ndarray:
        return (np.sqrt(np.square(places) @ halves**-2) - 1) * halves.min()

    def box(places: np.ndarray) -> np.ndarray:
        return rounded(*(np.abs(places) - halves).T)

    def drum(places: np.ndarray) -> np.ndarray:
        along = places[:, axis]
        widths = radius * (1 + taper * along / halves[axis])
        return rounded(from_axis(places) - widths, np.abs(along) - halves[axis])

    def ring(places: np.ndarray) -> np.ndarray:
        return np.hypot(from_axis(places) - radius, places[:, axis]) - thickness

    return (egg, box, drum, ring)[kind]
