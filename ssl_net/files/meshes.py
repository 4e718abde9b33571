"""Reads mesh files."""

from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from ssl_net.errors import UserError
from ssl_net.geometry.mesh import Mesh

MESH_SUFFIXES = (".glb", ".obj", ".off", ".ply", ".stl")


def read_mesh(path: Path) -> Mesh:
    """Reads every part of a file into one mesh, in the file's own frame and units."""
    try:
        parts = [
            part
            for part in trimesh.load_scene(path, process=False).dump()
            if isinstance(part, trimesh.Trimesh) and len(part.faces)
        ]
        triangles = [part.triangles for part in parts]
        colours = [_face_colours(part) for part in parts]
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise UserError(
            f"cannot read {path} ({error}); if it is not cut off, export it again as triangles"
        ) from error

    area = sum(part.area for part in parts)
    if not (np.isfinite(area) and area > 0):
        raise UserError(f"{path} has no surface: it needs faces with finite corners")
    # Corners alone, since a vertex that no face uses must not count towards the bounding box.
    corners = np.concatenate(triangles).reshape(-1, 3)
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3), np.concatenate(colours))


def _face_colours(part: trimesh.Trimesh) -> np.ndarray:
    """(F, 3). A texture is read at each face's corners."""
    visual: Any = part.visual
    if isinstance(visual, trimesh.visual.TextureVisuals):
        at_vertices = None if visual.uv is None else visual.material.to_color(visual.uv)
        if at_vertices is None or np.ndim(at_vertices) == 1:
            return np.tile(visual.material.main_color[:3] / 255, (len(part.faces), 1))
        return at_vertices[part.faces, :3].mean(axis=1) / 255
    return visual.face_colors[:, :3] / 255
