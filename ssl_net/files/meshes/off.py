"""Object File Format. Read here, since Lagrange's parser never ends on a face with a colour."""

import re
from pathlib import Path

import lagrange
import numpy as np

from ssl_net.files.meshes.parts import Part

# ModelNet's files often have no break between the keyword and the counts.
_HEADER = re.compile(r"\s*(?:ST)?(C?)N?OFF\s*(\d+)\s+(\d+).*")


def read(path: Path) -> list[Part]:
    """The polygons, with the colours of the vertices or the faces if all have one."""
    text = re.sub("#.*", "", path.read_text("utf-8-sig", "replace"))
    header = _HEADER.match(text)
    if not header:
        raise ValueError("it does not start with OFF and the counts")
    vertex_count, face_count = int(header[2]), int(header[3])
    lines = [line for line in text[header.end() :].splitlines() if line.strip()]
    if len(lines) < vertex_count + face_count:
        raise ValueError("it is cut off")
    if not (vertex_count and face_count):
        return []

    vertices = np.loadtxt(lines[:vertex_count], ndmin=2)
    sizes, corners, colours = [], [], []
    for line in lines[vertex_count : vertex_count + face_count]:
        count, *rest = line.split()
        size = int(count)
        if len(rest) < size:
            raise ValueError("a face is cut off")
        if size >= 3:
            sizes.append(size)
            corners += rest[:size]
            colours.append(rest[size : size + 3])

    mesh = lagrange.SurfaceMesh()
    mesh.add_vertices(np.ascontiguousarray(vertices[:, [0, 1, 2]]))
    mesh.add_hybrid(np.array(sizes, np.uint32), np.array(corners, np.uint32))
    if {len(colour) for colour in colours} == {3}:
        _paint(mesh, lagrange.AttributeElement.Facet, np.array(colours, float))
    elif header[1] and vertices.shape[1] >= 6:
        first = 6 if "N" in header[0].partition("OFF")[0] else 3
        _paint(mesh, lagrange.AttributeElement.Vertex, vertices[:, first : first + 3].copy())
    return [Part(mesh)]


def _paint(
    mesh: lagrange.SurfaceMesh, element: lagrange.AttributeElement, colours: np.ndarray
) -> None:
    mesh.create_attribute("colour", element, lagrange.AttributeUsage.Color, initial_values=colours)
