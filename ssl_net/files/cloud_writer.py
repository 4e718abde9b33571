"""Writes point-cloud files."""

from pathlib import Path

import numpy as np

from ssl_net.files.atomic import replacing

FORMATS = ("ply", "xyz", "npy", "glb")


def write_cloud(path: Path, points: np.ndarray, colours: np.ndarray | None) -> None:
    """Replaces `path`, by its suffix, with points (n, 3). PLY and GLB take uint8 RGB (n, 3)."""
    form = path.suffix.lower()[1:]
    with replacing(path) as scratch, scratch.open("wb") as file:
        if form == "npy":
            np.save(file, points)
        elif form == "xyz":
            np.savetxt(file, points, "%.6f")
        else:
            import trimesh

            if form == "glb" and colours is not None:
                # glTF's vertex colours are linear.
                colours = np.rint(255 * (colours / 255) ** 2.2).astype(np.uint8)
            trimesh.PointCloud(points, colours).export(file, form)
