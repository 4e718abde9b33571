"""Writes point-cloud files."""

from pathlib import Path

import numpy as np

from ssl_net.files.atomic import replacing
from ssl_net.files.mesh_writer import encode_glb

CLOUD_FORMATS = ("ply", "xyz", "npy", "glb")
BARE_FORMATS = ("xyz", "npy")  # These hold neither colours nor normals.


def write_cloud(
    path: Path,
    points: np.ndarray,
    colours: np.ndarray | None = None,
    normals: np.ndarray | None = None,
) -> None:
    """Replaces `path`, by its suffix, with points, uint8 RGB and unit normals, each (n, 3)."""
    form = path.suffix.lower()[1:]
    with replacing(path) as scratch, scratch.open("wb") as file:
        if form == "npy":
            np.save(file, points)
        elif form == "xyz":
            np.savetxt(file, points, "%.6f")
        elif form == "glb":
            file.write(encode_glb(points, None, colours, normals))
        else:
            file.write(_encode_ply(points, colours, normals))


def _encode_ply(
    points: np.ndarray, colours: np.ndarray | None, normals: np.ndarray | None
) -> bytes:
    """Returns a binary PLY file. Importing trimesh for it would slow every cold start."""
    groups = [
        ("x y z", "float", "<f4", points),
        ("nx ny nz", "float", "<f4", normals),
        ("red green blue", "uchar", "u1", colours),
    ]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    columns = []
    for names, kind, dtype, values in groups:
        if values is not None:
            header += [f"property {kind} {name}" for name in names.split()]
            columns.append(np.ascontiguousarray(values, dtype).view(np.uint8))
    return "\n".join([*header, "end_header\n"]).encode() + np.hstack(columns).tobytes()
