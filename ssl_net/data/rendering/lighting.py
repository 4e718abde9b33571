"""Chooses how a rendered view is lit."""

from typing import NamedTuple

import numpy as np
from PIL import Image


class Lighting(NamedTuple):
    """The strengths of three lights, whose sum is at most 1, and the key light's direction (3,)."""

    ambient: float
    key: float
    head: float  # The light that comes from the camera.
    direction: np.ndarray  # Towards the key light, in the camera's frame.


def studio(rng: np.random.Generator) -> Lighting:
    """Draws a light that comes from above, and from a random side."""
    return Lighting(0.3, 0.45, 0.25, np.array([rng.uniform(-0.8, 0.8), -1.0, -0.6]))


def anywhere(rng: np.random.Generator) -> Lighting:
    """Draws a light from flat to harsh, with the key light on any side but below."""
    ambient, key, head = rng.dirichlet((2.0, 2.5, 1.0))
    return Lighting(ambient, key, head, rng.uniform((-1.2, -1.2, -1.2), (1.2, -0.1, 0.5)))


def mottled(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns a uint8 RGBA view (H, W, 4) with random patches of light and shade."""
    gain = rng.uniform(0, 0.3)
    for most_cells, strength in ((6, 0.3), (40, 0.15)):
        cells = rng.normal(0, rng.uniform(0, strength), rng.integers(2, most_cells, 2))
        gain = gain + np.asarray(
            Image.fromarray(cells.astype(np.float32)).resize(view.shape[1::-1])
        )
    lit = view.copy()
    lit[..., :3] = np.minimum(view[..., :3] * np.exp(gain)[..., None], 255)
    return lit
