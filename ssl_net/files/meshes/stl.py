"""Reads STL, as text or binary."""

import re
from pathlib import Path

import numpy as np

from ssl_net.files.meshes.parts import Part

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(path: Path) -> list[Part]:
    """Returns all solids as one part."""
    content = path.read_bytes()
    # A binary header may begin with "solid" too, so the file's size tells the two apart.
    count = int.from_bytes(content[80:84], "little")
    if count and 84 + count * _FACET.itemsize <= len(content):
        vertices = np.frombuffer(content, _FACET, count, 84)["corners"].reshape(-1, 3)
    else:
        text = content.lower()
        if not re.search(rb"end ?solid", text.rpartition(b"endfacet")[2]):
            raise ValueError("it is cut off, or is not STL")
        numbers = re.findall(rb"\n\s*vertex\s+(\S+\s+\S+\s+\S+)", text.replace(b"\r", b"\n"))
        vertices = np.fromstring(b" ".join(numbers), sep=" ").reshape(-1, 3)
        if len(vertices) != 3 * text.count(b"endloop"):
            raise ValueError("a facet does not have three vertices")
    return [Part(vertices, np.arange(len(vertices)))]
