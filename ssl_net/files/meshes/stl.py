"""STL. trimesh reads it, since Lagrange takes a cut-off text file for a whole one."""

import io
from pathlib import Path

import lagrange
import numpy as np

from ssl_net.files.meshes.parts import Part


def read(path: Path) -> list[Part]:
    """All solids as one part."""
    import trimesh  # It takes a third of a second, which other formats need not wait for.

    # trimesh fails on a file whose name is not UTF-8, so it gets only the content.
    solids = trimesh.load_mesh(io.BytesIO(path.read_bytes()), "stl", process=False)
    if not len(solids.faces):
        return []
    mesh = lagrange.SurfaceMesh()
    mesh.add_vertices(np.array(solids.vertices))
    mesh.add_triangles(np.array(solids.faces, np.uint32))
    return [Part(mesh)]
