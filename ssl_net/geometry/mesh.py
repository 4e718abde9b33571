"""A triangle mesh with one colour a face."""

from typing import NamedTuple

import numpy as np


class Mesh(NamedTuple):
    """Vertices (V, 3), faces (F, 3) as indices into them, and RGB colours (F, 3) from 0 to 1."""

    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray
