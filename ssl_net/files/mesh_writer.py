"""Writes mesh files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ssl_net.files.atomic import replacing

if TYPE_CHECKING:
    import trimesh

MESH_FORMATS = ("ply", "glb", "obj", "stl")

_GL_POINTS = 0


def write_mesh(path: Path, mesh: "trimesh.Trimesh") -> None:
    """Replaces `path`, by its suffix. All formats but STL keep the vertices' colours."""
    form = path.suffix.lower()[1:]
    with replacing(path) as scratch, scratch.open("wb") as file:
        if form == "glb":
            colours = vertex_colours(mesh)
            file.write(encode_glb(mesh.vertices, mesh.faces, colours, mesh.vertex_normals))
        else:
            options = {"obj": {"include_normals": True, "header": None}}.get(form, {})
            mesh.export(file, form, **options)


def vertex_colours(mesh: "trimesh.Trimesh") -> np.ndarray | None:
    """Returns the mesh's uint8 RGB (V, 3), or None where trimesh would make up a grey."""
    visual: Any = mesh.visual
    return visual.vertex_colors[:, :3] if visual.defined else None


def encode_glb(
    vertices: np.ndarray,
    faces: np.ndarray | None,
    colours: np.ndarray | None,
    normals: np.ndarray | None,
) -> bytes:
    """Returns a GLB file of a mesh or, without faces (F, 3), of a cloud. The rest are (V, 3)."""
    import trimesh

    def finish(tree: dict) -> None:
        (primitive,) = tree["meshes"][0]["primitives"]
        # glTF's default material is a metal, which looks black where there is little to reflect.
        tree["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 0}}]
        primitive["material"] = 0
        if faces is None:
            primitive["mode"] = _GL_POINTS
            del primitive["indices"]

    # trimesh writes normals only for a mesh, so a cloud has one face until `finish` takes it away.
    corners = [[0, 0, 0]] if faces is None else faces
    # glTF's vertex colours are linear.
    linear = None if colours is None else np.rint(255 * (colours / 255) ** 2.2).astype(np.uint8)
    mesh = trimesh.Trimesh(
        vertices, corners, vertex_normals=normals, vertex_colors=linear, process=False
    )
    return trimesh.exchange.gltf.export_glb(
        trimesh.Scene(mesh), include_normals=normals is not None, tree_postprocessor=finish
    )
