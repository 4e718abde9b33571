"""Reads Wavefront OBJ, with its MTL files and their textures."""

import contextlib
import functools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ssl_net.files.meshes.parts import PLAIN, Material, Part, find_beside, texture_file

_COLOUR = re.compile(r"^\s*Kd((?:[ \t]+[-+.\de]+){3})", re.M | re.I)
_TEXTURE = re.compile(r"^\s*map_Kd[ \t]+(?:-\w+(?: +(?:[-+.\d]+|on|off))+ +)*(.*)", re.M | re.I)


def read(path: Path) -> list[Part]:
    """Returns the whole file as one part."""
    text = "\n" + path.read_text("utf-8-sig", "replace")
    text = re.sub(r"\n[ \t]+", "\n", re.sub(r"\n#.*", "", text)).replace("\\\n", " ")
    if not (lines := _lines("v", text).split("\n")[1:]):
        return []
    part = Part(np.loadtxt(lines, usecols=(1, 2, 3), ndmin=2), np.empty(0, int))
    pieces = re.split(r"\nusemtl[ \t]+(.*)", text)
    names, faces = ["", *map(str.strip, pieces[1::2])], [_lines("f", p) for p in pieces[::2]]
    if not any(faces):
        return [part]
    with contextlib.suppress(ValueError):  # Colours count only if every vertex has one.
        part = part._replace(vertex_colours=np.loadtxt(lines, usecols=(4, 5, 6), ndmin=2))

    sizes, numbers = _corners("".join(faces))
    if numbers.min() < 0:  # These count back from the last vertex that stands before their face.
        keywords = np.array(re.findall(r"\n(vt?|f)[ \t]", text))
        seen = np.cumsum(keywords[:, None] == ["v", "vt"], axis=0)[keywords == "f"]
        numbers += (numbers < 0) * (seen.repeat(sizes, axis=0) + 1)
    used, ids = np.unique(names, return_inverse=True)
    defined = _materials(path, re.findall(r"\nmtllib[ \t]+(.*)", text))
    materials = [defined.get(name, Material()) for name in used]
    if any(material.texture for material in materials) and (mapping := _lines("vt", text)):
        with contextlib.suppress(ValueError):  # A faulty texture gives way to the colour.
            uvs = np.loadtxt(mapping.split("\n"), usecols=(1, 2), ndmin=2)
            uvs = np.pad(uvs, [(1, 1), (0, 0)], constant_values=np.nan)
            part = part._replace(uvs=uvs.take(numbers[:, 1], axis=0, mode="clip"))
    ids = ids.repeat([each.count("\n") for each in faces])
    part = part._replace(materials=materials, material_ids=ids)
    return [part._replace(corners=numbers[:, 0] - 1, sizes=sizes)]


def _lines(keyword: str, text: str) -> str:
    """Returns the lines that start with a keyword. Whole runs are matched, which is faster."""
    return "".join(re.findall(rf"\n{keyword}[ \t].*+(?:\n{keyword}[ \t].*+)*+", text))


def _corners(faces: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns each face's size, and each corner's vertex and uv numbers (C, 2), with 0 for none."""
    text = re.sub("#.*", "", faces).replace("//", "/0/").encode() + b"\nf"
    numbers = np.fromstring(text.translate(bytes.maketrans(b"f/", b"0 ")), int, sep=" ")
    letters = np.frombuffer(text, np.uint8)
    is_gap = (letters <= ord(" ")) | (letters == ord("/"))
    gaps = np.flatnonzero(is_gap[:-1] & ~is_gap[1:])
    is_keyword, follows_slash = letters[gaps + 1] == ord("f"), letters[gaps] == ord("/")
    firsts = np.flatnonzero(~is_keyword & ~follows_slash)
    sizes = np.diff(np.searchsorted(firsts, np.flatnonzero(is_keyword)))
    uvs = np.where(follows_slash[firsts + 1], numbers[firsts + 1], 0)
    return sizes, np.column_stack([numbers[firsts], uvs])


def _materials(path: Path, lines: Sequence[str]) -> dict[str, Material]:
    """Returns the materials by name. A line names one MTL file, or several that have no spaces."""
    materials: dict[str, Material] = {}
    texture_named = functools.cache(texture_file)
    for line in dict.fromkeys(lines):
        names = [line] if find_beside(path.parent, line) else line.split()
        for file in filter(None, (find_beside(path.parent, name) for name in names)):
            text = file.read_text("utf-8-sig", "replace")
            for block in re.split(r"(?m)^[ \t]*newmtl[ \t]+", text)[1:]:
                colour, texture = _COLOUR.search(block), _TEXTURE.search(block)
                # A texture replaces the colour, which many exporters leave black beside one.
                material = Material(
                    list(map(float, colour[1].split())) if colour else PLAIN,
                    texture_named(file.parent, texture[1]) if texture else None,
                )
                materials.setdefault(block.partition("\n")[0].strip(), material)
    return materials
