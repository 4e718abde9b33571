"""Wavefront OBJ, with its MTL files and their textures."""

import codecs
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import lagrange

from ssl_net.files.meshes.parts import Material, Part, find_beside, texture_file

_LIBRARY_LINE = re.compile(rb"\nmtllib[ \t]+([^\r\n]*)")
_CONTINUATION = re.compile(rb"\\\r?\n")
_COMMENT = re.compile(rb"\n#[^\n]*")
# The parser would take "nan" for 0, and "1,5" for 1.
_BAD_VERTEX = re.compile(rb"\n(v[ \t][-+.\deE \t]*+[^\r\n#].*)")


def read(path: Path) -> list[Part]:
    """The whole file as one part.

    The parser gets a tidy copy. It knows no byte order mark or continued line, and finds no
    library whose name has a space or another letter case.
    """
    text = b"\n" + path.read_bytes().removeprefix(codecs.BOM_UTF8)
    text = _CONTINUATION.sub(b" ", _COMMENT.sub(b"", text))
    if line := _BAD_VERTEX.search(text):
        raise ValueError(f"{line[1][:60].decode(errors='replace').strip()!r} is not a vertex")
    libraries = _libraries(path, text)

    with tempfile.TemporaryDirectory(prefix="ssl-net-") as scratch:
        definitions = (file.read_text("utf-8-sig", "replace") for file in libraries)
        Path(scratch, "tidy.mtl").write_text("\n".join(definitions), "utf-8")
        tidy = Path(scratch, "tidy.obj")
        tidy.write_bytes(b"mtllib tidy.mtl" + _LIBRARY_LINE.sub(b"", text))
        scene = lagrange.io.load_scene(
            tidy, load_normals=False, load_images=False, load_lines=False, quiet=True
        )

    folder = (libraries[0] if libraries else path).parent
    files = [texture_file(folder, image.name) for image in scene.images]
    textures: dict[int | None, Callable] = {
        number: files[texture.image]
        for number, texture in enumerate(scene.textures)
        if texture.image is not None
    }
    # A texture replaces the colour, which many exporters leave black beside one.
    materials = [
        Material(each.base_color_value[:3].tolist(), textures.get(each.base_color_texture.index))
        for each in scene.materials
    ]
    return [Part(mesh, materials) for mesh in scene.meshes]


def _libraries(path: Path, text: bytes) -> list[Path]:
    """The MTL files that are there. A line names one file, or several that have no spaces."""
    found: list[Path | None] = []
    for line in dict.fromkeys(_LIBRARY_LINE.findall(text)):
        names = line.decode(errors="replace")
        whole = find_beside(path.parent, names)
        found += [whole] if whole else [find_beside(path.parent, name) for name in names.split()]
    return [file for file in found if file]
