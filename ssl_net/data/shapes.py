"""From a mesh to views and points on its surface."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ssl_net import seeds
from ssl_net.data.renderer import Renderer
from ssl_net.data.sources import SURFACE_POINTS, Draft, Recipe
from ssl_net.data.splits import Name
from ssl_net.data.store import Views
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes, to_unit_diagonal
from ssl_net.geometry.mesh import Mesh, sample_surface


def mesh_recipe(name: Name, path: Path, axes: Axes, view_count: int, seed: int) -> Recipe:
    """For a model that is rendered from a mesh file."""
    load = functools.partial(read_mesh, path)
    make = functools.partial(render_and_sample, name, load, axes, view_count, seed)
    return Recipe(name, make, [path])


def render_and_sample(
    name: Name, load: Callable[[], Mesh], axes: Axes, view_count: int, seed: int
) -> Draft:
    """Views from random cameras, of a mesh of any size and origin."""
    mesh = in_project_frame(load(), axes)
    rng = seeds.stream(seed, "views", *name)
    rotations, translations = camera.random_cameras(view_count, rng)
    renderer = Renderer(mesh)
    poses = zip(rotations, translations, strict=True)
    pngs = [encode_png(renderer.render(*pose, rng)) for pose in poses]
    views = Views(pngs, rotations, translations, np.full(view_count, camera.FOCAL_LENGTH))
    return Draft(views, *sample_twice(mesh, name, seed))


def in_project_frame(mesh: Mesh, axes: Axes) -> Mesh:
    """The mesh turned, centred and scaled."""
    return mesh._replace(vertices=to_unit_diagonal(axes.to_project(mesh.vertices)))


def sample_twice(mesh: Mesh, name: Name, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two independent random samples (16384, 3) of the surface."""
    rng = np.random.default_rng(seeds.stream(seed, "surface", *name).integers(2**32))
    points = sample_surface(mesh, 2 * SURFACE_POINTS, rng)
    return points[:SURFACE_POINTS], points[SURFACE_POINTS:]
