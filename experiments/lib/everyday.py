"""Makes the data of the shipped model's second round: everyday things, beside new furniture."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from lib.fronts import with_a_front
from lib.mixture import mixture_source
from lib.moulded import moulded
from lib.reshaping import reshaped
from lib.snapshots import patterned, snapshots
from ssl_net import seeds
from ssl_net.data.rendering.shapes import in_project_frame, sample_twice
from ssl_net.data.sources.source import Draft, Recipe, Source
from ssl_net.data.splits import Name, Splits
from ssl_net.files.meshes import read_mesh
from ssl_net.geometry.frames import Axes
from ssl_net.geometry.mesh import Mesh

KIND = "everyday things, furniture and generated shapes"
_VIEWS = 8
_COPIES, _MOULDED, _FURNITURE_SHARE = 9500, 3000, 0.5
# A tilted shape stands for a camera that is not held level, too.
_TILTED_SHARE, _TILT = 0.25, np.radians(8)
_PATTERNED_SHARE = 0.3

_Load = Callable[[np.random.Generator], Mesh]


def everyday_source(
    things: Source, furniture: Sequence[Source], seed: int, share: float = 1.0
) -> Source:
    """Returns the source of the second round's data, with `share` of the planned shapes.

    `things` stand upright and need have no front. Validation models stay exactly as `prepare`
    makes them, and test models are left out.
    """
    # With the first round's seed, the furniture would be what the model has seen.
    mixture = mixture_source(furniture, seed + 1, share * _FURNITURE_SHARE)
    made = []
    originals = [r for r in things.recipes if things.splits.first_of(r.name) == "train"]
    for number in range(round(share * _COPIES)):
        turn, place = divmod(number, len(originals))
        (category, model), files = originals[place].name, originals[place].files
        load = functools.partial(_copy, Path(files[0]), turn)
        made.append(_recipe((category, f"{model}-copy-{turn:03d}"), load, seed, files))
    for number in range(round(share * _MOULDED)):
        made.append(_recipe(("moulded", f"generated-{number:05d}"), moulded, seed))
    held_out = [r for r in things.recipes if things.splits.first_of(r.name) == "val"]
    splits = {r.name: "train" for r in made} | {r.name: "val" for r in held_out}
    recipes = sorted([*mixture.recipes, *made, *held_out], key=lambda recipe: recipe.name)
    every_split = Splits({**mixture.splits.given, **splits})
    return Source(KIND, recipes, every_split, f"{len(recipes)} shapes to make")


def _recipe(name: Name, load: _Load, seed: int, files: Sequence[Path | str] = ()) -> Recipe:
    return Recipe(name, functools.partial(_draft, name, load, seed), files)


def _draft(name: Name, load: _Load, seed: int) -> Draft:
    rng = seeds.stream(seed, "everyday", *name)
    mesh = load(rng)
    if rng.random() < _TILTED_SHARE:
        tilt = Rotation.from_rotvec(rng.normal(0, _TILT, 3) * [1, 0, 1])
        mesh = mesh._replace(vertices=tilt.apply(mesh.vertices))
    mesh = in_project_frame(mesh, Axes())
    if rng.random() < _PATTERNED_SHARE:
        mesh = patterned(mesh, rng)
    return Draft(snapshots(mesh, _VIEWS, rng), *sample_twice(mesh, name, seed))


def _copy(path: Path, turn: int, rng: np.random.Generator) -> Mesh:
    return reshaped(_original(path), rng) if turn else _original(path)


# A mesh's copies are made one after another.
@functools.lru_cache(4)
def _original(path: Path) -> Mesh:
    return with_a_front(in_project_frame(read_mesh(path), Axes()))
