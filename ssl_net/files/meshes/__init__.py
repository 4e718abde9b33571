"""Reads mesh files. Lagrange parses most formats, and triangulates polygons, concave ones too."""

import logging
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.meshes import glb, obj, off, ply, stl
from ssl_net.files.meshes.parts import join_parts
from ssl_net.geometry.mesh import Mesh, area_vectors

_READERS = {".glb": glb, ".obj": obj, ".off": off, ".ply": ply, ".stl": stl}
MESH_SUFFIXES = tuple(_READERS)
CAD_FORMATS = {".iges": "IGES", ".igs": "IGES", ".step": "STEP", ".stp": "STEP"}
MOST_BYTES = 2**30

# It warns of every missing material, and raises an error for all that matters here.
logging.getLogger("lagrange").setLevel(logging.CRITICAL)


class NoSurface(UserError):
    """The file could be read, and is no mesh. It may be a cloud."""


def read_mesh(path: Path, textured: bool = True) -> Mesh:
    """Reads every part of a file into one mesh, in the file's own frame and units.

    Each face has vertices of its own, so one that no face uses cannot widen the bounding box.
    Without `textured`, no texture's file is opened.
    """
    suffix = path.suffix.lower()
    if suffix in CAD_FORMATS:
        raise UserError(
            f"{path} is {CAD_FORMATS[suffix]}, a CAD format with no triangles; "
            "export it as STL, OBJ or GLB from your CAD program or from FreeCAD"
        )
    if suffix not in _READERS:
        raise UserError(f"{path} is not a mesh: its name must end in {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of 1 GiB for a mesh; decimate it")
    try:
        mesh = join_parts(_READERS[suffix].read(path), textured)
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot read {path} ({cause}); copy or export it again") from error
    if mesh is None or not (np.isfinite(mesh.vertices).all() and area_vectors(mesh).any()):
        raise NoSurface(f"{path} has no surface: it needs faces with finite corners")
    return mesh
