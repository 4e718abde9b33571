"""Makes the shipped model's data: reshaped copies of training meshes, and generated shapes."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lib import assorted
from lib.reshaping import reshaped
from ssl_net import seeds
from ssl_net.data.rendering.shapes import Shots, render_and_sample
from ssl_net.data.sources.procedural import BUILDERS, assemble
from ssl_net.data.sources.procedural.assembly import Assembly
from ssl_net.data.sources.source import Recipe, Source
from ssl_net.data.splits import Name, Splits
from ssl_net.files.meshes import read_mesh
from ssl_net.geometry.frames import Axes
from ssl_net.geometry.mesh import Mesh
from ssl_net.settings import PHOTO_CAMERAS, SHAPENET_CAMERAS

KIND = "reshaped meshes and generated shapes"
_VIEWS = 8
# The rarer categories are drawn as one, or they would take half of every batch.
_OTHER = "other"
# For each category: how many copies of meshes, and how many shapes from each builder.
_PLAN: dict[str, tuple[int, dict[Callable[[Assembly], None], int]]] = {
    "cabinet": (1000, {BUILDERS["cabinet"]: 400, assorted.shelving: 500}),
    "car": (500, {BUILDERS["car"]: 300}),
    "chair": (1800, {BUILDERS["chair"]: 300, assorted.armchair: 200}),
    "couch": (700, {BUILDERS["couch"]: 300, assorted.sofa: 300}),
    "lamp": (600, {BUILDERS["lamp"]: 400, assorted.light_fitting: 800}),
    "table": (1200, {BUILDERS["table"]: 300, assorted.desk: 400}),
}
_PLAN[_OTHER] = (
    400,
    {build: 100 for category, build in BUILDERS.items() if category not in _PLAN}
    | {assorted.bed: 200, assorted.turned: 250, assorted.blocks: 450},
)


def mixture_source(folders: Sequence[Source], seed: int, share: float = 1.0) -> Source:
    """Returns the source of the shipped model's data, with `share` of the planned shapes.

    The folders hold meshes in the project's frame.
    Validation models stay exactly as `prepare` makes them. Test models are left out.
    """
    recipes, splits = [], {}
    originals = collections.defaultdict(list)
    for folder in folders:
        for recipe in folder.recipes:
            category, split = recipe.name[0], folder.splits.first_of(recipe.name)
            if split == "train":
                originals[category if category in _PLAN else _OTHER].append(recipe)
            elif split == "val":
                recipes.append(recipe)
                splits[recipe.name] = split
    for category, (copies, builders) in _PLAN.items():
        made = [*_copies(category, originals[category], round(share * copies), seed)]
        for build, count in builders.items():
            made += _generated(category, build, round(share * count), seed)
        recipes += made
        splits |= {recipe.name: "train" for recipe in made}
    recipes.sort(key=lambda recipe: recipe.name)
    return Source(KIND, recipes, Splits(splits), f"{len(recipes)} shapes to make")


def _copies(category: str, originals: Sequence[Recipe], count: int, seed: int) -> Iterator[Recipe]:
    """Yields recipes for `count` copies of the originals in turn. The first round is unchanged."""
    for number, original in zip(range(count), itertools.cycle(originals), strict=False):
        turn = number // len(originals)
        name = (category, f"{original.name[1]}-copy-{turn:03d}")
        load = functools.partial(_copy, Path(original.files[0]), turn, seed, name)
        yield _recipe(name, load, turn, seed)._replace(files=original.files)


def _generated(
    category: str, build: Callable[[Assembly], None], count: int, seed: int
) -> Iterator[Recipe]:
    for number in range(count):
        name = (category, f"generated-{build.__name__}-{number:05d}")
        yield _recipe(name, functools.partial(assemble, build, seed, *name), number, seed)


def _recipe(name: Name, load: Callable[[], Mesh], number: int, seed: int) -> Recipe:
    shots = Shots(_VIEWS, (SHAPENET_CAMERAS, PHOTO_CAMERAS)[number % 2])
    return Recipe(name, functools.partial(render_and_sample, name, load, Axes(), shots, seed))


def _copy(path: Path, turn: int, seed: int, name: Name) -> Mesh:
    mesh = read_mesh(path)
    return reshaped(mesh, seeds.stream(seed, "reshape", *name)) if turn else mesh
