"""From a mesh to views and points on its surface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net import seeds
from ssl_net.data.rendering import lighting
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.sources.base import SURFACE_POINTS, Draft, Recipe
from ssl_net.data.splits import Name
from ssl_net.data.store import Views
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes, to_unit_diagonal
from ssl_net.geometry.mesh import Mesh, sample_surface
from ssl_net.settings import PHOTO_CAMERAS, SHAPENET_CAMERAS


class Shots(NamedTuple):
    """How many views to render of each model, and with which cameras."""

    views: int
    cameras: str = SHAPENET_CAMERAS


def mesh_recipe(name: Name, path: Path, axes: Axes, shots: Shots, seed: int) -> Recipe:
    """For a model that is rendered from a mesh file."""
    load = functools.partial(read_mesh, path)
    make = functools.partial(render_and_sample, name, load, axes, shots, seed)
    return Recipe(name, make, [path])


def render_and_sample(
    name: Name, load: Callable[[], Mesh], axes: Axes, shots: Shots, seed: int
) -> Draft:
    """Views from random cameras, of a mesh of any size and origin."""
    mesh = in_project_frame(load(), axes)
    shoot = _as_in_photographs if shots.cameras == PHOTO_CAMERAS else _as_in_shapenet
    views = shoot(Renderer(mesh), shots.views, seeds.stream(seed, "views", *name))
    return Draft(views, *sample_twice(mesh, name, seed))


def _as_in_shapenet(renderer: Renderer, count: int, rng: np.random.Generator) -> Views:
    poses = camera.random_cameras(count, rng)
    pictures = (renderer.render(*pose, lighting.studio(rng)) for pose in zip(*poses, strict=True))
    return Views(list(map(encode_png, pictures)), *poses, np.full(count, camera.FOCAL_LENGTH))


def _as_in_photographs(renderer: Renderer, count: int, rng: np.random.Generator) -> Views:
    cameras, pngs = camera.photo_cameras(count, rng), []
    for rotation, translation, focal_length in zip(*cameras, strict=True):
        picture = renderer.render(rotation, translation, lighting.anywhere(rng), focal_length)
        pngs.append(encode_png(lighting.mottled(picture, rng)))
    return Views(pngs, *cameras)


def in_project_frame(mesh: Mesh, axes: Axes) -> Mesh:
    """The mesh turned, centred and scaled."""
    return mesh._replace(vertices=to_unit_diagonal(axes.to_project(mesh.vertices)))


def sample_twice(mesh: Mesh, name: Name, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two independent random samples (16384, 3) of the surface."""
    rng = np.random.default_rng(seeds.stream(seed, "surface", *name).integers(2**32))
    points = sample_surface(mesh, 2 * SURFACE_POINTS, rng)
    return points[:SURFACE_POINTS], points[SURFACE_POINTS:]
