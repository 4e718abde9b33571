"""Reads Stanford PLY, as text or in either byte order."""

import contextlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from ssl_net.files.meshes.parts import PLAIN, Material, Part, texture_file
from ssl_net.files.meshes.polygons import ranges, strip_corners

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*ply\s.*?\n\s*end_header[ \t\r]*\n", re.DOTALL | re.I)
_PROPERTY = re.compile(r"\n\s*property\s+(?:list\s+(\w+)\s+)?(\w+)\s+(\S+)")
_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}
_COLOURS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_Element = dict[str, np.ndarray]


def read(path: Path) -> list[Part]:
    """Returns the polygons, with their colours or the textures that `TextureFile` comments name."""
    content = path.read_bytes()
    if not (found := _HEADER.match(content)):
        raise ValueError("it is cut off, or has no PLY header")
    header = found[0].decode(errors="replace")
    elements = _elements(header.lower(), content[found.end() :])
    vertex, face = elements["vertex"], elements.get("face", {})
    vertices = np.column_stack([vertex[axis] for axis in "xyz"])
    names = re.findall(r"\ncomment TextureFile +(.*)", header)
    materials = [Material(PLAIN, texture_file(path.parent, name)) for name in names]

    def part(corners: np.ndarray, sizes: np.ndarray | None, face: _Element) -> Part:
        uvs = _columns(vertex, "s t", "u v", "texture_u texture_v", "texture_s texture_t")
        uvs = None if uvs is None else uvs.take(corners, axis=0, mode="clip")
        if len(face.get("texcoord", ())) == 2 * len(corners) > 0:
            uvs = face["texcoord"].reshape(-1, 2)
        colours = _columns(vertex, *_COLOURS), _columns(face, *_COLOURS)
        ids = face["texnumber"].astype(int) if "texnumber" in face else 0
        return Part(vertices, corners, sizes, *colours, uvs, materials, ids)

    parts = []
    if face:
        parts.append(part(face["vertex_indices"].astype(int), face["vertex_indices size"], face))
    if strips := elements.get("tristrips"):
        ends = np.cumsum(strips["vertex_indices size"])
        strip = np.insert(strips["vertex_indices"].astype(int), ends, -1)
        parts.append(part(strip_corners(strip), None, {}))
    return parts or [Part(vertices, np.empty(0, int))]


def _columns(element: _Element, *spellings: str) -> np.ndarray | None:
    found = (names for names in map(str.split, spellings) if {*names} <= element.keys())
    return next((np.column_stack([element[name] for name in names]) for names in found), None)


def _elements(header: str, body: bytes) -> dict[str, _Element]:
    """Returns each property's values. A list's lie end to end, and "<name> size" has its sizes."""
    is_text = bool(re.search(r"format\s+ascii", header))
    order: Any = ">" if re.search(r"format\s+binary_big", header) else "<"
    if is_text:  # Text is read as doubles, since "float" coordinates often have more digits.
        body = np.fromstring(body.rstrip(b"\0\x1a \r\n"), sep=" ").astype("<f8").tobytes()

    def at_each_byte(kind: str) -> np.ndarray:
        dtype = np.dtype("f8" if is_text else _TYPES.get(kind, kind)).newbyteorder(order)
        return np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, strides=(1,))

    elements, start = {}, 0
    for lines in re.split(r"\n\s*element\s", re.sub(r"vertex_index\b", "vertex_indices", header))[
        1:
    ]:
        name, count = lines.split()[:2]
        properties = _PROPERTY.findall(lines)
        if not (int(count) and properties):
            continue
        views = [(size and at_each_byte(size), at_each_byte(kind)) for size, kind, _ in properties]
        element: _Element = {}
        try:
            places, start = _rows(views, start, int(count), len(body))
            for (size, kind, key), (sizes, values) in zip(properties, views, strict=True):
                if size:
                    counts = element[f"{key} size"] = sizes[places].astype(int)
                    element[key] = values[ranges(places + sizes.itemsize, counts, values.itemsize)]
                else:
                    element[key] = values[places]
                # The type of a colour says what its largest value is.
                if (declared := np.dtype(_TYPES.get(kind, kind))).kind == "u" and not size:
                    element[key] = element[key].astype(declared)
                places = _past([(sizes, values)], places)
        except IndexError:
            raise ValueError("it is cut off") from None
        elements[name] = element
    if is_text and start < len(body):
        raise ValueError("it has more numbers than its header says")
    return elements


def _rows(views: list, start: int, count: int, limit: int) -> tuple[np.ndarray, int]:
    """Returns the first byte of each of an element's rows, and the byte after the last row."""
    if count > limit - start:
        raise IndexError
    # Rows are nearly always of one length, and then need no loop.
    places = start + (_past(views, start) - start) * np.arange(count + 1)
    with contextlib.suppress(IndexError):
        if places[-1] <= limit and (_past(views, places[:-1]) == places[1:]).all():
            return places[:-1], int(places[-1])
    for row in range(count):
        places[row], start = start, _past(views, start)
    if start > limit:
        raise IndexError
    return places[:-1], start


def _past(views: list, place: Any) -> Any:
    """Returns the byte after the properties that begin at `place`, which may be an array."""
    for sizes, values in views:
        if isinstance(sizes, np.ndarray):
            place = place + sizes.itemsize + np.int64(sizes[place]) * values.itemsize
        else:
            place = place + values.itemsize
    return place
