"""Reads one object's cloud and pictures. It runs in a worker process."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net import seeds
from ssl_net.data.sources.pairs.cameras import aimed_view, camera_of, read_camera_file
from ssl_net.data.sources.pairs.folder import Pair
from ssl_net.data.sources.source import SURFACE_POINTS, Draft, candidate_count
from ssl_net.data.store import DataSizes, Views
from ssl_net.errors import UserError
from ssl_net.files.clouds import read_cloud_or_mesh
from ssl_net.files.pictures import encode_png
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes, bounding_box
from ssl_net.geometry.mesh import Mesh, sample_surface
from ssl_net.geometry.outlines import Fit, Outlines
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.framing import framed_view
from ssl_net.preprocessing.masking import silhouettes_of
from ssl_net.preprocessing.photographs import find_object
from ssl_net.settings import SCORED_POINTS

# A model is judged by its typical view, which would hide one wrong camera. So a picture that fits
# worse than this is left out by itself.
_WORST_VIEW = Fit(inside=0.8, box_error=8.0)
# Stored in place of a camera that is unknown. Figures draw the cloud from there.
_STAND_IN = camera.rotations_at(np.radians([40]), np.radians([25]))


class Reading(NamedTuple):
    """The settings with which all objects of a data set are read."""

    axes: Axes
    sizes: DataSizes
    seed: int
    zoom: float | None = None  # One lens for all views. With None, each is zoomed to its object.
    keeps_misfits: bool = False  # Whether to keep a picture that its cloud is far from.


def read_pair(pair: Pair, reading: Reading) -> Draft:
    """Returns an object in the project's frame. A picture that is left out gets a remark."""
    points, centre, diagonal = _read_points(pair, reading)
    # The two samples share no point if the cloud is large enough.
    scored = points[-np.clip(len(points) // 2, SCORED_POINTS, SURFACE_POINTS) :]
    count = reading.sizes.points
    surface = points[: np.clip(len(points) - len(scored), count, candidate_count(count))]

    entries = read_camera_file(pair.cameras) if pair.cameras else None
    viewport = camera.Viewport(reading.sizes.picture_size)
    views, fits, left_out, doubts = [], [], [], []
    for path, mask in pair.pictures:
        try:
            cutout = _cut_out(path, mask)
            # What follows a semicolon is advice on `predict`'s flags.
            doubts += [f"{path.name}: {warning.partition(';')[0]}" for warning in cutout.warnings]
            if entries is None:
                views.append(_view_without_camera(cutout, viewport, reading.zoom or 1))
                continue
            given = camera_of(path, entries).in_frame(reading.axes.rotation, centre, diagonal)
            picture, view = aimed_view(cutout, given, viewport, reading.zoom)
            fit = _fit_of(surface, picture, view)
            is_far = fit.inside < _WORST_VIEW.inside or fit.box_error > _WORST_VIEW.box_error
            if is_far and not reading.keeps_misfits:
                raise UserError(f"the cloud does not line up with it: {fit}")
            views.append(view)
            fits.append(fit)
        except UserError as error:
            left_out.append(f"{path.name} is left out: {str(error).removeprefix(f'{path}: ')}")
    if not views:
        raise UserError(f"none of its {len(left_out)} pictures can be used; {left_out[0]}")
    remarks = [*pair.remarks, *left_out, *doubts]
    return Draft(_joined(views), surface, scored, Fit.of_views(fits), remarks=remarks)


def _read_points(pair: Pair, reading: Reading) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns shuffled points (m, 3) in the project's frame, and the turned file's box.

    The box is given by its centre (3,) and its diagonal. An object with no cloud gets zeros.
    """
    if pair.cloud is None:
        return np.zeros((reading.sizes.points, 3), np.float32), np.zeros(3), 1.0
    shape, count = read_cloud_or_mesh(pair.cloud), reading.sizes.points
    points = reading.axes.to_project(shape.vertices if isinstance(shape, Mesh) else shape)
    (centre,), (sides,) = bounding_box(points)
    if not isinstance(shape, Mesh) and len(points) < count:
        advice = "give a lower --points" if len(points) >= SCORED_POINTS else "give a denser cloud"
        raise UserError(f"{pair.cloud} has {len(points)} points, and {count} are needed; {advice}")
    if not (diagonal := float(np.linalg.norm(sides))):
        raise UserError(f"the points of {pair.cloud} are all in one place")
    points = (points - centre) / diagonal

    rng = seeds.stream(reading.seed, "surface", *pair.name)
    if isinstance(shape, Mesh):
        mesh = shape._replace(vertices=points)
        scored = sample_surface(mesh, SURFACE_POINTS, rng)
        points = np.concatenate([sample_surface(mesh, candidate_count(count), rng), scored])
    else:
        points = points[rng.permutation(len(points))].astype(np.float32)
    return points, centre, diagonal


def _cut_out(path: Path, mask: Path | None) -> Cutout:
    try:
        return find_object(path, mask)
    except UserError as error:
        # The finder's advice names flags that only `predict` has.
        reason, has_advice, _ = str(error).partition("; give --mask")
        advice = f"; add {path.stem}.mask.png, white on the object" if has_advice else ""
        raise UserError(reason + advice) from error


def _view_without_camera(cutout: Cutout, viewport: camera.Viewport, zoom: float) -> Views:
    """Frames the object as `predict` frames a photograph."""
    png = encode_png(framed_view(cutout.picture, viewport.size))
    translations = np.array([[0, 0, camera.USUAL_DISTANCE * zoom]])
    return Views([png], _STAND_IN, translations, np.array([viewport.focal_length * zoom]))


def _fit_of(points: np.ndarray, picture: np.ndarray, view: Views) -> Fit:
    silhouettes, lens = silhouettes_of(picture)[None], float(view.focal_lengths[0])
    return Outlines(silhouettes, view.rotations, view.translations, focal_length=lens).fit(points)


def _joined(views: Sequence[Views]) -> Views:
    pngs, *cameras = zip(*views, strict=True)
    return Views([png for (png,) in pngs], *map(np.concatenate, cameras))
