"""Reads models from ShapeNet, in any of its published forms."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from ssl_net.data.rendering.shapes import Shots, mesh_recipe
from ssl_net.data.sources.shapenet import choy
from ssl_net.data.sources.shapenet.layouts import (
    MESH_LAYOUTS,
    SHAPE_LAYOUTS,
    VIEW_LAYOUTS,
    Finds,
    Layout,
    choose,
    find_models,
)
from ssl_net.data.sources.shapenet.surfaces import LMNET_POINTS, read_lmnet
from ssl_net.data.sources.shapenet.views import outlines_of
from ssl_net.data.sources.source import Draft, Recipe, Source, skipped
from ssl_net.data.splits import Name
from ssl_net.data.store import RENDERINGS, SHAPENET, SHAPENET_MESHES, Problem
from ssl_net.errors import UserError
from ssl_net.files.folders import describe_contents
from ssl_net.geometry.frames import Axes
from ssl_net.settings import CLOUD_POINTS


def renderings_source(
    renderings: Path,
    shapes: Path | None,
    split_file: Path | None,
    turn: tuple[str | None, str | None],
    seed: int,
    points: int = CLOUD_POINTS,
) -> tuple[Source, Axes]:
    """Returns the models that have both views and a shape, and the axes that the shapes are in.

    Without `shapes`, they are looked for in `renderings`. `turn` is the user's up and front.
    """
    finds = find_models(renderings)
    viewed = _among(finds, VIEW_LAYOUTS, renderings, "--renderings")
    view_layout = choose({layout: len(models) for layout, models in viewed.items()})
    views = viewed[view_layout]
    finds = find_models(shapes) if shapes else finds
    shaped = _among(finds, SHAPE_LAYOUTS, shapes or renderings, "--shapes")
    layout = choose({each: len(models.keys() & views.keys()) for each, models in shaped.items()})
    surfaces, axes = shaped[layout], layout.axes.overridden(*turn)
    if layout.read is read_lmnet and points > LMNET_POINTS:
        raise UserError(
            f"{layout.title} have only {LMNET_POINTS} points; for --points={points}, "
            "give ShapeNetCore's meshes or Occupancy Networks' clouds as --shapes"
        )

    paired = views.keys() & surfaces.keys()
    if not paired:
        raise UserError(
            f"no model has both views and a shape: {view_layout.title} are of {len(views)} models, "
            f"such as {'/'.join(min(views))}, and {layout.title} of {len(surfaces)}, such as "
            f"{'/'.join(min(surfaces))}; download the same categories of both"
        )
    splits, unlisted = choy.splits_of(paired, split_file)
    recipes = []
    for key in sorted(paired, key=choy.named):
        if (name := choy.named(key)) not in unlisted:
            folder, path = f"{views[key]}/{view_layout.entry}", f"{surfaces[key]}/{layout.entry}"
            make = functools.partial(
                _pair, name, view_layout, folder, layout, path, axes, seed, points
            )
            recipes.append(Recipe(name, make, (folder, path, surfaces[key])))

    found = f"{len(recipes)} models with {view_layout.title} and {layout.title} ({axes.flags})"
    problems = _unpaired(views, surfaces, layout) + _unlisted(unlisted, split_file)
    kind = SHAPENET if choy.is_shapenet(paired) else RENDERINGS
    return Source(kind, recipes, splits, found, problems), axes


def core_source(
    folder: Path,
    split_file: Path | None,
    turn: tuple[str | None, str | None],
    shots: Shots,
    seed: int,
) -> Source | None:
    """Returns ShapeNetCore's meshes to render here, or None if the folder holds something else."""
    finds = find_models(folder, MESH_LAYOUTS)
    counts = {layout: len(models) for layout, models in finds.items() if choy.is_shapenet(models)}
    if not counts:
        return None
    layout = choose(counts)
    models, axes = finds[layout], layout.axes.overridden(*turn)
    splits, unlisted = choy.splits_of(models, split_file)
    recipes = [
        mesh_recipe(choy.named(key), models[key] / layout.entry, axes, shots, seed)
        for key in sorted(models, key=choy.named)
        if choy.named(key) not in unlisted
    ]
    found = f"{len(recipes)} meshes of {layout.title} ({axes.flags})"
    return Source(SHAPENET_MESHES, recipes, splits, found, _unlisted(unlisted, split_file))


def _among(finds: Finds, layouts: Sequence[Layout], folder: Path, flag: str) -> Finds:
    if wanted := {layout: finds[layout] for layout in layouts if layout in finds}:
        return wanted
    others = " and ".join(f"{each.title} of {len(models)} models" for each, models in finds.items())
    raise UserError(
        f"looked in {folder} for {' or '.join(map(str, layouts))}, and found "
        f"{others or describe_contents(folder)}; give their folder as {flag}"
    )


def _unpaired(
    views: Mapping[Name, Path], surfaces: Mapping[Name, Path], layout: Layout
) -> list[Problem]:
    """Lists the models that lack views or a shape, except whole categories without views."""
    synsets = {synset for synset, _ in views}
    return [
        *(
            skipped(choy.named(key), f"it has no {layout.entry}")
            for key in views.keys() - surfaces.keys()
        ),
        *(
            skipped(choy.named(key), "it has no views")
            for key in surfaces.keys() - views.keys()
            if key[0] in synsets
        ),
    ]


def _unlisted(names: set[Name], split_file: Path | None) -> list[Problem]:
    return [skipped(name, f"it is not in {split_file}") for name in names]


def _pair(
    name: Name,
    view_layout: Layout,
    folder: str,
    layout: Layout,
    path: str,
    axes: Axes,
    seed: int,
    points: int,
) -> Draft:
    """Reads one model's views and shape, and measures how they line up."""
    views, pictures, on_white = view_layout.read(Path(folder))
    cloud, truth, remarks = layout.read(Path(path), name, seed, points)
    cloud, truth = axes.to_project(cloud), axes.to_project(truth)
    fit = outlines_of(pictures, views, on_white).fit(cloud)
    return Draft(views, cloud, truth, fit, on_white, remarks)
