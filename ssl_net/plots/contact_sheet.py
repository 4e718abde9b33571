"""Draws a data set's contact sheet, which shows each view alone and under its model's points."""

import itertools
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ssl_net.data.sources.axes_check import Trial
from ssl_net.data.store import Store
from ssl_net.files.atomic import replacing
from ssl_net.files.pictures import decode_pngs
from ssl_net.geometry.camera import VIEW_SIZE
from ssl_net.geometry.outlines import Outlines
from ssl_net.preprocessing.masking import silhouettes_of

_MOST_TILES, _MOST_REPORTED, _TILES_PER_ROW = 30, 10, 5
_SHOWN_POINTS = 700
# In a view's pixels, each of which is drawn at `_ZOOM` times its size.
_GAP, _LABEL, _TITLE, _ZOOM = 8, 16, 38, 1.25
_WIDTH = _TILES_PER_ROW * (2 * VIEW_SIZE + _GAP) + _GAP
_BACKGROUND = 232
_INSIDE, _OUTSIDE = "#1565e0", "#e8261c"


class Tile(NamedTuple):
    """An RGBA view (H, H, 4), its R (3, 3) and t (3,), and the cloud (n, 3) to project."""

    label: str
    is_reported: bool
    picture: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray
    cloud: np.ndarray
    focal_length: float
    has_camera: bool = True  # If not, the cloud is drawn beside the picture, not over it.


def tiles_of_store(store: Store) -> list[Tile]:
    """Returns the first view of some reported models, then of others from each category in turn."""
    names = {
        (problem.category, problem.id)
        for problem in store.problems()
        if problem.outcome != "skipped"
    }
    reported: list[int] = []
    by_category: dict[str, list[int]] = {}
    for model, name in enumerate(zip(store.categories, store.ids, strict=True)):
        (reported if name in names else by_category.setdefault(name[0], [])).append(model)
    rng = np.random.default_rng(0)
    turns = itertools.zip_longest(*(rng.permutation(models) for models in by_category.values()))
    others = (model for turn in turns for model in turn if model is not None)
    chosen = itertools.chain(reported[:_MOST_REPORTED], others, reported[_MOST_REPORTED:])

    models = np.array(list(itertools.islice(chosen, _MOST_TILES)))
    views = store.first_views[models]
    clouds = store.clouds(models)
    pictures, lenses = store.pictures(views), store.focal_lengths(views)
    scenes = zip(models, pictures, *store.poses(views), clouds, lenses, strict=True)
    tiles = [
        Tile(
            f"{store.splits[model]}: {store.categories[model]}/{store.ids[model]}",
            model in reported,
            *scene,
        )._replace(has_camera=store.has_cameras)
        for model, *scene in scenes
    ]
    return [
        tile._replace(cloud=tile.cloud[:0]) if model in store.unlabelled else tile
        for model, tile in zip(models, tiles, strict=True)
    ]


def tiles_of_trials(trials: Sequence[Trial]) -> list[Tile]:
    """Returns the first view of each model that a source's frame was judged on."""
    return [
        Tile(
            "/".join(name),
            bool(draft.fit and not draft.fit.passes(draft.on_white)),
            decode_pngs(draft.views.pngs[:1], VIEW_SIZE)[0],
            draft.views.rotations[0],
            draft.views.translations[0],
            draft.surface,
            draft.views.focal_lengths[0],
        )
        for name, draft, _ in trials[:: math.ceil(len(trials) / _MOST_TILES)]
    ]


def is_contact_sheet(path: Path) -> bool:
    """Returns whether a file is a PNG that Matplotlib wrote, with a contact sheet's width."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(128)
    return int.from_bytes(header[16:20]) == int(_WIDTH * _ZOOM) and b"Matplotlib" in header


def write_contact_sheet(path: Path, tiles: Sequence[Tile], title: str) -> None:
    """Writes the sheet as a PNG file. It uses one pair of axes, since sixty would take seconds."""
    across, down = 2 * VIEW_SIZE + _GAP, VIEW_SIZE + _LABEL + _GAP
    height = math.ceil(len(tiles) / _TILES_PER_ROW) * down + _TITLE
    figure = Figure(figsize=(_WIDTH * _ZOOM / 100, height * _ZOOM / 100), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    legend = "Blue points lie on the silhouette, red ones beside it. A red name was reported."
    if not tiles[0].has_camera:
        legend = "With no cameras, each cloud is drawn by itself. A red name was reported."
    axes.text(_GAP, 5, f"{title}\n{legend}", va="top", fontsize=10, parse_math=False)

    canvas = np.full((height, _WIDTH, 3), 255, np.uint8)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, _TILES_PER_ROW)
        left, top = _GAP + column * across, _TITLE + _LABEL + row * down
        picture = np.asarray(Image.fromarray(tile.picture).resize((VIEW_SIZE, VIEW_SIZE)))
        alpha = picture[..., 3:] / 255
        shown = alpha * picture[..., :3] + (1 - alpha) * _BACKGROUND
        faded = (shown + _BACKGROUND) / 2 if tile.has_camera else np.full_like(shown, _BACKGROUND)
        pair = np.hstack([shown, faded])
        canvas[top : top + VIEW_SIZE, left : left + 2 * VIEW_SIZE] = pair

        view = (silhouettes_of(tile.picture)[None], tile.rotation[None], tile.translation[None])
        outlines = Outlines(*view, focal_length=tile.focal_length)
        ((u, v),), (is_shown,), (is_inside,) = outlines.place(tile.cloud[:_SHOWN_POINTS])
        u, v = np.array([u, v]) * (VIEW_SIZE / len(tile.picture))
        is_inside = is_inside if tile.has_camera else is_shown
        for points, colour in ((is_inside, _INSIDE), (is_shown & ~is_inside, _OUTSIDE)):
            axes.plot(left + VIEW_SIZE + u[points], top + v[points], ".", ms=2.6, mew=0, c=colour)
        label = tile.label if len(tile.label) <= 50 else f"{tile.label[:49]}…"
        colour = _OUTSIDE if tile.is_reported else "black"
        axes.text(left, top - 4, label, fontsize=8, color=colour, parse_math=False)
    axes.imshow(canvas, extent=(0, _WIDTH, height, 0), interpolation="bilinear")
    axes.set(xlim=(0, _WIDTH), ylim=(height, 0))

    # A name in a script that the font lacks is drawn as boxes, with a warning for each letter.
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        figure.savefig(scratch, format="png", pil_kwargs={"compress_level": 1})
