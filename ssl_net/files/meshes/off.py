"""Reads the Object File Format."""

import re
from pathlib import Path

import numpy as np

from ssl_net.files.meshes.parts import Part

# ModelNet's files often have no break between the keyword and the counts.
_HEADER = re.compile(r"\s*(?:ST)?(C?)(N?)OFF\s*(\d+)\s+(\d+).*")


def read(path: Path) -> list[Part]:
    """Returns the polygons, with the colours of the vertices or the faces if all have one."""
    text = re.sub("#.*", "", path.read_text("utf-8-sig", "replace"))
    header = _HEADER.match(text)
    if not header:
        raise ValueError("it does not start with OFF and the counts")
    vertex_count, face_count = int(header[3]), int(header[4])
    lines = [line for line in text[header.end() :].splitlines() if line.strip()]
    if len(lines) < vertex_count + face_count:
        raise ValueError("it is cut off")
    if not vertex_count:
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

    part = Part(vertices[:, [0, 1, 2]], np.array(corners, int), np.array(sizes, int))
    if {len(colour) for colour in colours} == {3}:
        return [part._replace(face_colours=np.array(colours, float))]
    painted = vertices[:, 6:9] if header[2] else vertices[:, 3:6]
    return [part._replace(vertex_colours=painted) if header[1] and painted.shape[1] == 3 else part]
