"""Reads mesh files. Each format's module gives parts, which are joined into one triangle mesh."""

import importlib
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.meshes.parts import Part, join_parts
from ssl_net.geometry.mesh import Mesh, area_vectors

MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
CAD_FORMATS = {".iges": "IGES", ".igs": "IGES", ".step": "STEP", ".stp": "STEP"}
# These models are not read, but they are recognised, so that none is left out in silence.
OTHER_MODEL_SUFFIXES = (
    *(".3dm", ".3ds", ".3mf", ".abc", ".amf", ".blend", ".c4d", ".dae", ".drc", ".dwg", ".dxf"),
    *(".f3d", ".fbx", ".fcstd", ".ifc", ".lwo", ".ma", ".max", ".mb", ".skp", ".sldprt", ".usd"),
    *(".usda", ".usdc", ".usdz", ".vox", ".vrm", ".vtk", ".vtp", ".wrl", ".x3d"),
)
MOST_BYTES = 2**30
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def read_mesh(path: Path, textured: bool = True) -> Mesh:
    """Reads every part of a file into one mesh, in the file's own frame and units.

    Each face has vertices of its own, so one that no face uses cannot widen the bounding box.
    Without `textured`, no texture's file is opened.
    """
    mesh = read_mesh_or_vertices(path, textured)
    if not isinstance(mesh, Mesh):
        raise _no_surface(path)
    return mesh


def read_mesh_or_vertices(path: Path, textured: bool) -> Mesh | np.ndarray:
    """Returns a file's mesh or, if it has no faces, its vertices (n, 3)."""
    try:
        parts = _read_parts(path)
        if with_faces := [part for part in parts if len(part.corners)]:
            mesh = join_parts(with_faces, textured)
            if np.isfinite(mesh.vertices).all() and area_vectors(mesh).any():
                return mesh
        elif any(len(part.vertices) for part in parts):
            return np.concatenate([part.vertices for part in parts])
    except _DAMAGE as error:
        raise unreadable(path, error) from error
    raise _no_surface(path)


def why_not_read(path: Path) -> str:
    """Returns the message for a model whose format is not read."""
    suffix = path.suffix.lower()
    kind = f"{suffix[1:].upper()}, a format that is not read"
    if suffix in CAD_FORMATS:
        kind = f"{CAD_FORMATS[suffix]}, a CAD format with no triangles"
    return f"{path} is {kind}; export it as STL, OBJ or GLB from the program that made it"


def unreadable(path: Path, error: Exception) -> UserError:
    """Returns the error for a file that its parser rejected."""
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
    return UserError(f"cannot read {path} ({cause}); copy or export it again")


def _read_parts(path: Path) -> list[Part]:
    suffix = path.suffix.lower()
    if suffix in (*CAD_FORMATS, *OTHER_MODEL_SUFFIXES):
        raise UserError(why_not_read(path))
    if suffix not in MESH_SUFFIXES:
        raise UserError(f"{path} is not a mesh: its name must end in {', '.join(MESH_SUFFIXES)}")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of 1 GiB for a mesh; decimate it")
    # Only the module that is needed is imported, since glTF's libraries are slow to load.
    return importlib.import_module(suffix.replace(".glb", ".gltf"), __name__).read(path)


def _no_surface(path: Path) -> UserError:
    return UserError(f"{path} has no surface: it needs faces with finite corners")
