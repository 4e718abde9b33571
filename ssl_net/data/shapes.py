"""What a source of meshes hands over, and the work done on each in a worker process.

Workers import this module, so it must not import TensorFlow.
"""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import trimesh
from PIL import Image

from ssl_net import seeds
from ssl_net.data.renderer import Renderer
from ssl_net.data.store import Views
from ssl_net.geometry import camera
from ssl_net.geometry.frames import to_unit_diagonal
from ssl_net.geometry.mesh import Mesh

SURFACE_POINTS = 16384


class Shape(NamedTuple):
    """A model to be. `load` gives its mesh with +y up and its front to +x, at any size."""

    category: str
    id: str
    split: str
    load: Callable[[], Mesh]


def render_and_sample(shape: Shape, view_count: int, seed: int) -> tuple[Views, np.ndarray]:
    """A shape's views, and two independent random samples (2, 16384, 3) of its surface."""
    mesh = shape.load()
    mesh = mesh._replace(vertices=to_unit_diagonal(mesh.vertices))

    rng = seeds.stream(seed, "views", shape.category, shape.id)
    rotations, translations = camera.random_cameras(view_count, rng)
    renderer = Renderer(mesh)
    pngs = [
        _encode(renderer.render(*pose, rng)) for pose in zip(rotations, translations, strict=True)
    ]
    views = Views(pngs, rotations, translations, np.full(view_count, camera.FOCAL_LENGTH))

    surface, _ = trimesh.sample.sample_surface(
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False),
        2 * SURFACE_POINTS,
        seed=int(seeds.stream(seed, "surface", shape.category, shape.id).integers(2**32)),
    )
    return views, np.asarray(surface, np.float32).reshape(2, SURFACE_POINTS, 3)


def _encode(view: np.ndarray) -> bytes:
    png = io.BytesIO()
    Image.fromarray(view).save(png, "png", compress_level=3)
    return png.getvalue()
