"""Defines the parts that each format's reader returns, and joins them into one triangle mesh."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.meshes.polygons import triangulate
from ssl_net.files.pictures import read_picture
from ssl_net.geometry.mesh import Mesh, Textures

Colour = Sequence[float]
PLAIN: Colour = (0.4, 0.4, 0.4)
WHITE: Colour = (1.0, 1.0, 1.0)
# A view is 137 pixels wide, so more would show only as noise.
TEXTURE_SIDE = 256


class Material(NamedTuple):
    """Describes a face's look: `texture` times `tint` or, if that gives no picture, `colour`."""

    colour: Colour = PLAIN
    texture: Callable[[], np.ndarray | None] | None = None
    tint: Colour = WHITE


class Part(NamedTuple):
    """Polygons over shared vertices. A part with no corners is a cloud."""

    vertices: np.ndarray  # (V, 3)
    corners: np.ndarray  # (C,): the vertices of all polygons, end to end.
    sizes: np.ndarray | None = None  # (P,): each polygon's number of corners, by default three.
    vertex_colours: np.ndarray | None = None  # (V, 3)
    face_colours: np.ndarray | None = None  # (P, 3)
    uvs: np.ndarray | None = None  # (C, 2), NaN where a corner has none.
    materials: Sequence[Material] = ()
    material_ids: np.ndarray | int = 0  # (P,), or one for all.


def find_beside(folder: Path, name: str) -> Path | None:
    """Finds a file that another names, on any system, by its path or else by its last part."""
    parts = PureWindowsPath(name.strip().strip('"')).parts
    return _find(folder, parts) or _find(folder, parts[-1:])


def _find(place: Path, parts: Sequence[str]) -> Path | None:
    for part in parts:
        if not place.is_dir():
            return None
        alike = (entry for entry in place.iterdir() if entry.name.lower() == part.lower())
        place = place / part if (place / part).exists() else min(alike, default=place / part)
    return place if place.is_file() else None


def texture_file(folder: Path, name: str) -> Callable[[], np.ndarray | None]:
    """Returns a function that reads a material's texture, or gives None if missing or damaged."""

    @functools.cache
    def read() -> np.ndarray | None:
        try:
            path = find_beside(folder, name)
            return None if path is None else read_picture(path, False, TEXTURE_SIDE)[..., :3]
        except (UserError, OSError):
            return None

    return read


def join_parts(parts: Sequence[Part], textured: bool) -> Mesh:
    """Returns one mesh of all parts, each of which must have faces."""
    pictures: list[np.ndarray] = []
    rows = [_faces(part, pictures, textured) for part in parts]
    triangles, colours, of_faces, uvs = map(np.concatenate, zip(*rows, strict=True))
    corners = triangles.reshape(-1, 3)
    textures = Textures(pictures, of_faces, uvs) if pictures else None
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3), colours, textures)


def _faces(part: Part, pictures: list[np.ndarray], textured: bool) -> tuple[np.ndarray, ...]:
    """Returns a part's triangles (F, 3, 3), colours, textures and uvs, and adds to `pictures`."""
    if part.corners.min() < 0 or part.corners.max() >= len(part.vertices):
        raise ValueError("a face has a corner that is not among the vertices")
    points = part.vertices.take(part.corners, axis=0).astype(float)
    sizes = np.full(len(points) // 3, 3) if part.sizes is None else part.sizes
    triangles, owners = triangulate(points, sizes)
    uvs = np.full((len(owners), 3, 2), np.nan) if part.uvs is None else part.uvs[triangles]
    is_mapped = np.isfinite(uvs).all(axis=(1, 2))

    # There is a row for each material, and a last one for faces that have none.
    materials = [*part.materials, Material()]
    ids = np.broadcast_to(part.material_ids, len(sizes))[owners]
    ids = np.where((ids >= 0) & (ids < len(materials)), ids, len(materials) - 1)
    numbers = np.full(len(materials), -1)
    for used in np.unique(ids[is_mapped]) if textured else ():
        texture = materials[used].texture
        if texture and (picture := texture()) is not None:
            numbers[used] = len(pictures)
            pictures.append(picture)
    of_faces = np.where(is_mapped, numbers[ids], -1)

    if (painted := part.vertex_colours) is not None:
        colours = painted[part.corners[triangles]].mean(axis=1) / _full_scale(painted)
    elif (painted := part.face_colours) is not None:
        colours = painted[owners] / _full_scale(painted)
    else:
        colours = np.array([material.colour for material in materials], float)[ids]
    tints = np.array([material.tint for material in materials], float)[ids]
    colours = np.nan_to_num(np.where(of_faces[:, None] >= 0, tints, colours)).clip(0, 1)
    uvs = np.where(is_mapped[:, None, None], uvs, 0).astype(np.float32)
    return points.take(triangles, axis=0), colours, of_faces, uvs


def _full_scale(colours: np.ndarray) -> float:
    if colours.dtype == np.uint16:
        return 65535
    return 255 if colours.dtype.kind in "iu" or colours.max() > 1.5 else 1
