"""Shapes from a folder of `<category>/<id>.<ext>` files."""

import functools
from pathlib import Path

from ssl_net.data.shapes import Shape
from ssl_net.data.splits import Name, assign_splits
from ssl_net.errors import UserError
from ssl_net.files.meshes import MESH_SUFFIXES, read_mesh


def shapes_in(folder: Path, split_file: Path | None) -> list[Shape]:
    """Every mesh in the folder, in order of name."""
    if not folder.is_dir():
        raise UserError(f"there is no folder of meshes at {folder}")
    paths: dict[Name, Path] = {}
    for path in sorted(folder.glob("[!.]*/[!.]*")):
        if path.suffix.lower() in MESH_SUFFIXES:
            first = paths.setdefault((path.parent.name, path.stem), path)
            if first != path:
                raise UserError(f"{first} and {path} have the same id; keep one of them")
    if not paths:
        raise UserError(
            f"{folder} holds no <category>/<id>.<ext> file ending in {', '.join(MESH_SUFFIXES)}"
        )
    splits = assign_splits(list(paths), split_file)
    return [
        Shape(*name, splits[name], functools.partial(read_mesh, path))
        for name, path in paths.items()
    ]
