"""Renders the views of a mesh, and samples points on its surface."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net import seeds
from ssl_net.data.rendering import lighting
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.sources.source import SURFACE_POINTS, Draft, Recipe, candidate_count
from ssl_net.data.splits import Name
from ssl_net.data.store import DEFAULT_SIZES, DataSizes, Views
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes, to_unit_diagonal
from ssl_net.geometry.mesh import Mesh, sample_surface
from ssl_net.settings import CLOUD_POINTS, PHOTO_CAMERAS, SHAPENET_CAMERAS


class Shots(NamedTuple):
    """Says how many views to render of each model, with which cameras, and at which sizes."""

    views: int
    cameras: str = SHAPENET_CAMERAS
    sizes: DataSizes = DEFAULT_SIZES


def mesh_recipe(name: Name, path: Path, axes: Axes, shots: Shots, seed: int) -> Recipe:
    """Returns the recipe of a model that is rendered from a mesh file."""
    load = functools.partial(read_mesh, path)
    make = functools.partial(render_and_sample, name, load, axes, shots, seed)
    return Recipe(name, make, [path])


def render_and_sample(
    name: Name, load: Callable[[], Mesh], axes: Axes, shots: Shots, seed: int
) -> Draft:
    """Renders a mesh of any size and origin from random cameras, and samples its surface."""
    mesh = in_project_frame(load(), axes)
    shoot = _as_in_photographs if shots.cameras == PHOTO_CAMERAS else _as_in_shapenet
    viewport = camera.Viewport(shots.sizes.picture_size)
    views = shoot(Renderer(mesh), shots.views, viewport, seeds.stream(seed, "views", *name))
    return Draft(views, *sample_twice(mesh, name, seed, shots.sizes.points))


def _as_in_shapenet(
    renderer: Renderer, count: int, viewport: camera.Viewport, rng: np.random.Generator
) -> Views:
    poses, lens = camera.random_cameras(count, rng), viewport.focal_length
    pictures = (
        renderer.render(rotation, translation, lighting.studio(rng), lens, viewport.view_size)
        for rotation, translation in zip(*poses, strict=True)
    )
    return Views(list(map(encode_png, pictures)), *poses, np.full(count, lens))


def _as_in_photographs(
    renderer: Renderer, count: int, viewport: camera.Viewport, rng: np.random.Generator
) -> Views:
    cameras, pngs = camera.photo_cameras(count, rng, viewport.focal_length), []
    for rotation, translation, focal_length in zip(*cameras, strict=True):
        light = lighting.anywhere(rng)
        picture = renderer.render(rotation, translation, light, focal_length, viewport.view_size)
        pngs.append(encode_png(lighting.mottled(picture, rng)))
    return Views(pngs, *cameras)


def in_project_frame(mesh: Mesh, axes: Axes) -> Mesh:
    """Returns the mesh turned, centred and scaled."""
    return mesh._replace(vertices=to_unit_diagonal(axes.to_project(mesh.vertices)))


def sample_twice(
    mesh: Mesh, name: Name, seed: int, points: int = CLOUD_POINTS
) -> tuple[np.ndarray, np.ndarray]:
    """Returns two independent random samples of the surface, (m, 3) and (16384, 3).

    A cloud of `points` is chosen from the first, and the ground truth from the second. That one
    does not depend on `points`, so scores can be compared across sizes.
    """
    rng = np.random.default_rng(seeds.stream(seed, "surface", *name).integers(2**32))
    first, second = np.split(sample_surface(mesh, 2 * SURFACE_POINTS, rng), 2)
    if more := candidate_count(points) - SURFACE_POINTS:
        first = np.concatenate([first, sample_surface(mesh, more, rng)])
    return first, second
