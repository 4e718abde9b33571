"""The parts that generated shapes are built from. x is forwards, y up, z sideways."""

import colorsys
import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ssl_net.geometry.mesh import Mesh

Colour = tuple[float, float, float]
Span = tuple[float, float]

DARK: Colour = (0.1, 0.1, 0.11)
METAL: Colour = (0.62, 0.63, 0.66)
GLASS: Colour = (0.16, 0.26, 0.38)

ROUND, SQUARE = 16, 4


class Assembly:
    """Collects the parts of a shape, and makes its builder's random choices."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._triangles: list[np.ndarray] = []
        self._colours: list[np.ndarray] = []

    def between(self, low: float, high: float) -> float:
        return self._rng.uniform(low, high)

    def count(self, fewest: int, most: int) -> int:
        return int(self._rng.integers(fewest, most + 1))

    def chance(self, odds: float) -> bool:
        return self._rng.random() < odds

    def choose(self, *options: str) -> str:
        return options[self._rng.integers(len(options))]

    def paint(self) -> Colour:
        return colorsys.hsv_to_rgb(self.between(0, 1), self.between(0, 0.8), self.between(0.35, 1))

    def wood(self) -> Colour:
        hue, saturation = self.between(0.04, 0.11), self.between(0.2, 0.7)
        return colorsys.hsv_to_rgb(hue, saturation, self.between(0.35, 0.95))

    def loft(self, rings: ArrayLike, colour: Colour) -> None:
        """Adds a closed surface over convex rings (R, K, 3). Every other part is made by this."""
        rings = np.asarray(rings, float)
        ends = rings[[0, -1]].mean(axis=1, keepdims=True).repeat(rings.shape[1], axis=1)
        rings = np.concatenate([ends[:1], rings, ends[1:]])
        turned = np.roll(rings, -1, axis=1)
        halves = [(rings[:-1], turned[:-1], turned[1:]), (rings[:-1], turned[1:], rings[1:])]
        triangles = np.concatenate([np.stack(half, axis=2).reshape(-1, 3, 3) for half in halves])
        self._triangles.append(triangles)
        self._colours.append(np.tile(colour, (len(triangles), 1)))

    def box(self, x: Span, y: Span, z: Span, colour: Colour, lean: float = 0.0) -> None:
        """Adds a box, whose top is moved forwards by `lean`."""
        self.loft([rectangle(x, y[0], z), rectangle((x[0] + lean, x[1] + lean), y[1], z)], colour)

    def lathe(
        self,
        start: ArrayLike,
        end: ArrayLike,
        profile: Sequence[tuple[float, float]],
        colour: Colour,
        sides: int = ROUND,
    ) -> None:
        """Adds a solid of revolution. The profile lists (share of the axis' length, radius)."""
        start, axis = np.asarray(start, float), np.subtract(end, start)
        across = np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))])
        basis = np.array([across, np.cross(axis, across)])
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        ring = circle(sides) @ basis
        self.loft([start + along * axis + radius * ring for along, radius in profile], colour)

    def rod(
        self, start: ArrayLike, end: ArrayLike, radius: float, colour: Colour, sides: int = ROUND
    ) -> None:
        """Adds a bar of even thickness."""
        self.lathe(start, end, [(0, radius), (1, radius)], colour, sides)

    @contextlib.contextmanager
    def on_both_sides(self) -> Iterator[None]:
        """Mirrors the parts that the `with` block adds, from left to right."""
        first = len(self._triangles)
        yield
        self._triangles += [part * [1, 1, -1] for part in self._triangles[first:]]
        self._colours += self._colours[first:]

    def mesh(self) -> Mesh:
        corners = np.concatenate(self._triangles).reshape(-1, 3)
        return Mesh(corners, np.arange(len(corners)).reshape(-1, 3), np.concatenate(self._colours))


def around(half: float, centre: float = 0.0) -> Span:
    """Returns the interval that reaches `half` to either side."""
    return centre - half, centre + half


def rectangle(x: Span, y: float, z: Span) -> np.ndarray:
    """Returns a horizontal ring (4, 3)."""
    return np.array([(x[0], y, z[0]), (x[1], y, z[0]), (x[1], y, z[1]), (x[0], y, z[1])])


def circle(sides: int) -> np.ndarray:
    """Returns a regular polygon's corners (sides, 2). A square's sides lie along the axes."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([np.cos(angles), np.sin(angles)])
