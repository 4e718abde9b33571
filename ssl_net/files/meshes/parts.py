"""What each format's reader hands over, and how that becomes one triangle mesh."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import lagrange
import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.pictures import read_picture
from ssl_net.geometry.mesh import Mesh, Textures

Colour = Sequence[float]
PLAIN: Colour = (0.4, 0.4, 0.4)
WHITE: Colour = (1.0, 1.0, 1.0)
# A view is 137 pixels wide, so more would show only as noise.
TEXTURE_SIDE = 256


class Material(NamedTuple):
    """A face shows `texture` times `tint` or, if that gives no picture, `colour`."""

    colour: Colour = PLAIN
    texture: Callable[[], np.ndarray | None] | None = None
    tint: Colour = WHITE


class Part(NamedTuple):
    """Polygons, whose `material_id` counts in `materials`. With no such id, all have the first."""

    polygons: lagrange.SurfaceMesh
    materials: Sequence[Material] = ()


def find_beside(folder: Path, name: str) -> Path | None:
    """The file that another names, on any system: by its path, or else by its last part alone."""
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
    """A material's `texture`. A missing or damaged file gives no picture."""

    @functools.cache
    def read() -> np.ndarray | None:
        try:
            path = find_beside(folder, name)
            return None if path is None else read_picture(path, False, TEXTURE_SIDE)[..., :3]
        except (UserError, OSError):
            return None

    return read


def join_parts(parts: Sequence[Part], textured: bool) -> Mesh | None:
    """One mesh of all parts, or None if they have no faces."""
    pictures: list[np.ndarray] = []
    rows = [_faces(part, pictures, textured) for part in parts if part.polygons.num_facets]
    if not rows:
        return None
    triangles, colours, of_faces, uvs = map(np.concatenate, zip(*rows, strict=True))
    corners = triangles.reshape(-1, 3)
    textures = Textures(pictures, of_faces, uvs) if pictures else None
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3), colours, textures)


def _faces(part: Part, pictures: list[np.ndarray], textured: bool) -> tuple[np.ndarray, ...]:
    """A part's triangles (F, 3, 3), colours, textures and uvs. It adds to `pictures`."""
    mesh = part.polygons
    # The triangulation would read past the vertices, and crash.
    if mesh.attribute(mesh.attr_id_corner_to_vertex).data.max() >= mesh.num_vertices:
        raise ValueError("a face has a corner that is not among the vertices")
    if not mesh.is_triangle_mesh:
        lagrange.triangulate_polygonal_facets(mesh)
    count = mesh.num_facets
    ids = mesh.attribute("material_id").data if mesh.has_attribute("material_id") else 0
    ids = np.broadcast_to(ids, count)
    painted = _at_corners(mesh, lagrange.AttributeUsage.Color)
    uvs = _at_corners(mesh, lagrange.AttributeUsage.UV)
    if uvs is None:
        uvs = np.full((count, 3, 2), np.nan)
    is_mapped = np.isfinite(uvs).all(axis=(1, 2))

    # A row for each material, and a last one for faces that have none.
    materials = [*part.materials, Material()]
    ids = np.where((ids >= 0) & (ids < len(materials)), ids, len(materials) - 1)
    numbers = np.full(len(materials), -1)
    for used in np.unique(ids[is_mapped]) if textured else ():
        texture = materials[used].texture
        if texture and (picture := texture()) is not None:
            numbers[used] = len(pictures)
            pictures.append(picture)
    of_faces = np.where(is_mapped, numbers[ids], -1)

    if painted is None:
        colours = np.array([material.colour for material in materials], float)[ids]
    else:
        colours = painted[..., :3].mean(axis=1) / _full_scale(painted)
    tints = np.array([material.tint for material in materials], float)[ids]
    colours = np.where(of_faces[:, None] >= 0, tints, colours)
    return (
        mesh.vertices[mesh.facets],
        np.nan_to_num(colours).clip(0, 1),
        of_faces,
        np.where(is_mapped[:, None, None], uvs, 0).astype(np.float32),
    )


def _at_corners(mesh: lagrange.SurfaceMesh, usage: lagrange.AttributeUsage) -> np.ndarray | None:
    """(F, 3, channels): the first attribute of that use, however the file attached it."""
    for key in mesh.get_matching_attribute_ids(usage=usage):
        name = f"{usage.name} at corners"
        corners = lagrange.map_attribute(mesh, key, name, lagrange.AttributeElement.Corner)
        return np.array(mesh.attribute(corners).data).reshape(mesh.num_facets, 3, -1)
    return None


def _full_scale(colours: np.ndarray) -> float:
    if colours.dtype == np.uint16:
        return 65535
    return 255 if colours.dtype.kind in "iu" or colours.max() > 1.5 else 1
