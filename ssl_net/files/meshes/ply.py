"""Stanford PLY, as text or in either byte order."""

import re
from pathlib import Path

import lagrange
import numpy as np

from ssl_net.files.meshes.parts import PLAIN, Material, Part, texture_file

_HEADER = re.compile(rb"ply\s.*?\nend_header[ \t\r]*\n", re.DOTALL)
_BYTES = {"char": 1, "short": 2, "int": 4, "float": 4, "double": 8}


def read(path: Path) -> list[Part]:
    """The polygons, with their colours or the texture that a `TextureFile` comment names."""
    content = path.read_bytes()
    found = _HEADER.match(content)
    if not found:
        raise ValueError("it is cut off, or has no PLY header")
    header, body = found[0].decode(errors="replace"), content[found.end() :]
    if not re.search(r"\nelement face +[1-9]", header):
        return []

    # The parser does not look for the file's end: it would crash, or make up zeros.
    is_text = "format ascii" in header
    room = len(body.split()) if is_text else len(body)
    if room < _least_size(header, is_text, corners=0):
        raise ValueError("it is cut off")
    if is_text and not _has_every_line(header, body.strip()):
        raise ValueError("it is cut off")
    mesh = lagrange.io.load_mesh(path, load_normals=False, quiet=True)
    if room < _least_size(header, is_text, mesh.num_corners):
        raise ValueError("it is cut off")

    _name_uvs(mesh)
    names = re.findall(r"\ncomment TextureFile +(.*)", header)
    if mesh.has_attribute("texnumber"):
        mesh.rename_attribute("texnumber", "material_id")
    return [Part(mesh, [Material(PLAIN, texture_file(path.parent, name)) for name in names])]


def _elements(header: str) -> list[tuple[int, list[list[str]]]]:
    """Each element's count, and the words of each of its properties."""
    return [
        (int(element.split()[1]), [line.split() for line in re.findall("\nproperty (.*)", element)])
        for element in header.split("\nelement ")[1:]
    ]


def _has_every_line(header: str, body: bytes) -> bool:
    """Whether text has a line for each item, and the last one has all its words."""
    elements = [(count, properties) for count, properties in _elements(header) if count]
    last, needed = body.rpartition(b"\n")[2].split(), 0
    for words in elements[-1][1]:
        needed += 1 + (int(last[needed]) if words[0] == "list" and needed < len(last) else 0)
    return needed <= len(last) and body.count(b"\n") + 1 >= sum(count for count, _ in elements)


def _least_size(header: str, is_text: bool, corners: int) -> int:
    """The words or bytes that the header promises, given the faces' corners."""

    def size(kind: str) -> int:
        if is_text:
            return 1
        bits = re.search(r"\d+", kind)
        return int(bits[0]) // 8 if bits else _BYTES.get(kind.removeprefix("u"), 1)

    total = 0
    for count, properties in _elements(header):
        for words in properties:
            total += count * size(words[words[0] == "list"])
            if words[-1] in ("vertex_index", "vertex_indices"):
                total += corners * size(words[2])
    return total


def _name_uvs(mesh: lagrange.SurfaceMesh) -> None:
    """Marks MeshLab's two kinds of texture coordinates as such."""
    if (
        mesh.has_attribute("texcoord")
        and mesh.attribute("texcoord").data.size == 2 * mesh.num_corners
    ):
        element, uvs = lagrange.AttributeElement.Corner, mesh.attribute("texcoord").data
    elif mesh.has_attribute("texture_u") and mesh.has_attribute("texture_v"):
        element = lagrange.AttributeElement.Vertex
        uvs = np.column_stack([mesh.attribute(f"texture_{axis}").data for axis in "uv"])
    else:
        return
    values = np.array(uvs, float).reshape(-1, 2)
    mesh.create_attribute("uv", element, lagrange.AttributeUsage.UV, initial_values=values)
