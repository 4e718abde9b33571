"""Saves a reconstruction as a cloud or a mesh, in the axes and units that its format expects."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.cloud_writer import BARE_FORMATS, CLOUD_FORMATS, write_cloud
from ssl_net.files.mesh_writer import MESH_FORMATS, write_mesh
from ssl_net.geometry.frames import Axes

if TYPE_CHECKING:
    from ssl_net.inference.reconstruction import Reconstruction

FORMATS = tuple(dict.fromkeys(CLOUD_FORMATS + MESH_FORMATS))
FRAMES = ("object", "camera")

_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_SIZE = re.compile(rf"(height\s*[:=])?\s*([\d.]+)\s*({'|'.join(_METRES)})")
_LEAST_METRES, _MOST_METRES = 1e-3, 1e4
# Slicers and Blender take the z axis of these meshes to be up.
_Z_UP = ("stl", "ply")


class Size(NamedTuple):
    """Gives the length of an object's longest side, or else of its height."""

    metres: float
    is_height: bool = False


# Slicers read STL as millimetres, and one millimetre is too small to print or even to see.
_STL_SIZE = Size(0.1)


def as_size(text: str) -> Size:
    """Returns the size that a text such as `45cm` or `height:0.9m` gives."""
    found = _SIZE.fullmatch(str(text).strip().lower())
    if found and re.fullmatch(r"\d+\.?\d*|\.\d+", found[2]):
        metres = float(found[2]) * _METRES[found[3]]
        if _LEAST_METRES <= metres <= _MOST_METRES:
            return Size(metres, bool(found[1]))
    raise UserError(
        f"a size is the longest side, such as 45cm, or the height, such as height:0.9m, "
        f"from 1 mm to 10 km, in {', '.join(_METRES)}; not {text!r}"
    )


def holds_mesh(form: str, mesh: bool) -> bool:
    """Returns whether a file of this format gets a mesh, given whether one was asked for."""
    if form not in FORMATS:
        raise UserError(f"the formats are {', '.join(FORMATS)}, not {form!r}")
    if mesh and form not in MESH_FORMATS:
        raise UserError(f"a .{form} file holds no mesh; choose from .{', .'.join(MESH_FORMATS)}")
    return mesh or form not in CLOUD_FORMATS


def save(
    path: str | os.PathLike,
    result: "Reconstruction",
    mesh: bool = False,
    size: Size | str | None = None,
    frame: str = "object",
) -> np.ndarray:
    """Does the work of `Reconstruction.save`, which describes it."""
    path = Path(path).expanduser()
    form = path.suffix.lower()[1:]
    mesh = holds_mesh(form, mesh)
    if len(result.points) != 1:
        raise UserError("a file holds one object; choose it first, as in result[0].save(path)")
    if frame not in FRAMES:
        raise UserError(f"the frame is {' or '.join(FRAMES)}, not {frame!r}")

    transform = np.eye(4)
    if frame == "camera":
        rotations, translations = result.poses
        transform[:3] = np.column_stack([rotations[0], translations[0]])
    elif mesh and form in _Z_UP:
        transform[:3, :3] = Axes(up="+z").rotation.T
    rotation = transform[:3, :3].copy()
    points = result.meshes[0].vertices if mesh else result.points[0]
    transform[:3] *= _scale(points, form, size)

    if mesh:
        write_mesh(path, result.meshes[0].copy().apply_transform(transform))
        return transform
    points = (points @ transform[:3, :3].T + transform[:3, 3]).astype(np.float32)
    if form in BARE_FORMATS:
        write_cloud(path, points)
    else:
        colours = None if result.colours is None else result.colours[0]
        write_cloud(path, points, colours, result.normals[0] @ rotation.T)
    return transform


def _scale(points: np.ndarray, form: str, size: Size | str | None) -> float:
    """Returns the factor that gives upright points (n, 3) their size, in the format's unit."""
    if size is None and form != "stl":
        return 1
    size = _STL_SIZE if size is None else size if isinstance(size, Size) else as_size(size)
    sides = np.ptp(points, axis=0)
    if not (length := float(sides[1] if size.is_height else sides.max())) > 0:
        raise UserError("the cloud is flat or is not finite, so it cannot be given that size")
    return size.metres / _METRES["mm" if form == "stl" else "m"] / length
