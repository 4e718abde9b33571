"""Reads models from a folder of a user's own meshes."""

import collections
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.data.rendering.shapes import Shots, mesh_recipe
from ssl_net.data.sources.source import Source, skipped
from ssl_net.data.sources.split_file import SPLIT_WORDS, match_rows, read_split_file
from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import MESHES
from ssl_net.errors import UserError
from ssl_net.files.folders import as_name, describe_contents, walk
from ssl_net.files.meshes import CAD_FORMATS, MESH_SUFFIXES, OTHER_MODEL_SUFFIXES, why_not_read
from ssl_net.files.pictures import PICTURE_SUFFIXES
from ssl_net.geometry.frames import Axes

NO_CATEGORY = "object"
# Names that say nothing, so that the folder above must be the id.
_STOCK_NAMES = {"mesh", "meshes", "model", "models", "model_normalized", "scene"}

_COMPANIONS = (".bin", ".mtl", *PICTURE_SUFFIXES)

_Parts = tuple[str, ...]  # A folder's path below the one given.


class _Found(NamedTuple):
    path: Path
    name: Name  # The category is empty where there is none.
    split: str | None
    depth: int  # How many folders lie above it, apart from its split's and its own.


def mesh_source(
    folder: Path, split_file: Path | None, axes: Axes, shots: Shots, seed: int
) -> Source:
    """Returns a source with a model for every mesh in the folder, in order of name."""
    found, unread, companions = _search(folder)
    if unread and not found:
        raise UserError(
            f"none of the {len(unread)} models in {folder} can be read: "
            f"{why_not_read(unread[0].path)}"
        )
    if not found:
        raise UserError(
            f"{folder} holds no <category>/<id>.<ext> or <id>.<ext> file ending in "
            f"{', '.join(MESH_SUFFIXES)}; it has {describe_contents(folder)}"
        )
    meshes, strays = _without_strays(found)
    if split_file:
        meshes = _as_listed(meshes, split_file)

    named = _by_name([mesh._replace(name=_full(mesh.name)) for mesh in meshes])
    in_order = sorted(named, key=lambda name: (name[0], name[1] + named[name].path.suffix))
    recipes = [mesh_recipe(name, named[name].path, axes, shots, seed) for name in in_order]
    splits = Splits({name: mesh.split for name, mesh in named.items() if mesh.split})
    problems = [
        skipped(_full(stray.name), f"{stray.path} is not as many folders deep as most meshes")
        for stray in strays
    ]
    problems += [skipped(_full(model.name), why_not_read(model.path)) for model in unread]
    summary = f"{len(recipes)} meshes in {folder}, taken as {axes.flags}"
    return Source(MESHES, recipes, splits, summary, problems, companions)


def _full(name: Name) -> Name:
    return name[0] or NO_CATEGORY, name[1]


def _search(top: Path) -> tuple[list[_Found], list[_Found], list[Path]]:
    """Returns the meshes, the models in other formats, and the files that meshes might name."""
    is_alone: dict[Path, bool] = {}
    unread, companions = [], []
    for folder, _, files in walk(top):
        paths = [folder / name for name in files]
        companions += [path for path in paths if path.suffix.lower() in _COMPANIONS]
        meshes = [
            p for p in paths if p.suffix.lower() in MESH_SUFFIXES and p.suffix.lower() != ".gltf"
        ]
        # Downloads often hold one model in several formats, and then one of them is enough.
        meshes += _without_twins(paths, (".gltf",), meshes)
        # CAD files go on to be refused by name.
        meshes += _without_twins(paths, CAD_FORMATS, meshes)
        unread += _without_twins(paths, OTHER_MODEL_SUFFIXES, meshes)
        is_alone.update(dict.fromkeys(meshes, len(meshes) == 1))

    # A mesh alone in a folder might be a category of one. Its name tells, or else its neighbours'.
    lone = {path for path, alone in is_alone.items() if alone}
    housed = set(filter(_names_folder, lone))
    if 2 * len(housed) > len(is_alone):
        housed = lone
    places = {path: path.relative_to(top).parent.parts for path in is_alone}
    sides = _split_folders(set(places.values()))
    found = [_place(path, parts, sides, path in housed) for path, parts in places.items()]
    others = [_place(p, p.relative_to(top).parent.parts, sides, _names_folder(p)) for p in unread]
    return found, others, companions


def _without_twins(paths: list[Path], suffixes: Container[str], meshes: list[Path]) -> list[Path]:
    """Returns the paths that have one of the suffixes, and that no mesh shares its name with."""
    taken = {mesh.stem for mesh in meshes}
    return [path for path in paths if path.suffix.lower() in suffixes and path.stem not in taken]


def _names_folder(path: Path) -> bool:
    """Says whether a model's name suggests that its folder is its own, and not a category."""
    return path.stem.lower() in {path.parent.name.lower(), *_STOCK_NAMES}


def _split_folders(places: set[_Parts]) -> set[_Parts]:
    """Returns the folders that name a split.

    A `train` beside `car`, or alone at the top, is a category.
    """
    children = collections.defaultdict(set)
    for parts in places:
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)
    return {
        (*parent, name)
        for parent, names in children.items()
        if all(name.lower() in SPLIT_WORDS for name in names) and (parent or len(names) > 1)
        for name in names
    }


def _place(path: Path, parts: _Parts, split_folders: set[_Parts], has_own_folder: bool) -> _Found:
    """Returns a mesh's category, id, split and depth, as its folders give them."""
    folders, split = [], None
    for depth, part in enumerate(parts, 1):
        if parts[:depth] in split_folders:
            split = SPLIT_WORDS[part.lower()]
        else:
            folders.append(as_name(part))
    model_id = as_name(path.stem)
    if has_own_folder and len(folders) > 1:
        model_id = folders.pop()
        if model_id.lower() in _STOCK_NAMES:
            model_id = folders.pop()
    name = (folders[-1] if folders else "", model_id)
    return _Found(path, name, split, len(folders))


def _without_strays(found: Sequence[_Found]) -> tuple[list[_Found], list[_Found]]:
    """Returns the meshes at the commonest depth, and the rest.

    The folders of the rest cannot be categories too.
    """
    counts = collections.Counter(mesh.depth for mesh in found)
    usual = max(counts, key=lambda depth: (counts[depth], depth == 1))
    return [m for m in found if m.depth == usual], [m for m in found if m.depth != usual]


def _as_listed(meshes: Sequence[_Found], split_file: Path) -> list[_Found]:
    """Returns the meshes with the split file's splits and, if they have none, its categories."""
    listed = read_split_file(split_file)
    names = [mesh.name for mesh in meshes]
    # Meshes that all lie in one folder may just have been named from a level too high.
    if len({category for category, _ in names}) == 1 and not match_rows(names, listed):
        bare = [("", model_id) for _, model_id in names]
        names = bare if match_rows(bare, listed) else names
    rows = match_rows(names, listed)
    if unlisted := [name for name in names if name not in rows]:
        raise UserError(
            f"{split_file} gives no split for {len(unlisted)} of the meshes, "
            f"such as {'/'.join(filter(None, unlisted[0]))}; add their rows"
        )
    if absent := sorted(listed.keys() - set(rows.values())):
        raise UserError(
            f"{split_file} lists {len(absent)} models that have no mesh, "
            f"such as {'/'.join(filter(None, absent[0]))}; add the files or remove the rows"
        )
    return [
        mesh._replace(
            name=(name[0] or rows[name][0] or mesh.name[0], name[1]), split=listed[rows[name]]
        )
        for mesh, name in zip(meshes, names, strict=True)
    ]


def _by_name(meshes: Sequence[_Found]) -> dict[Name, _Found]:
    named: dict[Name, _Found] = {}
    for mesh in meshes:
        if (first := named.setdefault(mesh.name, mesh)) != mesh:
            raise UserError(f"{first.path} and {mesh.path} have the same id; keep one of them")
    return named
