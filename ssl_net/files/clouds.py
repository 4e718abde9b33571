"""Reads point-cloud files."""

import io
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files import meshes
from ssl_net.files.arrays import read_array, read_arrays
from ssl_net.files.cloud_tables import MOST_COLUMNS, read_table
from ssl_net.files.folders import as_name
from ssl_net.geometry.mesh import Mesh

MOST_POINTS = 2**24
_ARRAY_NAMES = ("points", "coords", "xyz", "pointcloud", "point_cloud", "positions", "vertices")


def read_cloud_or_mesh(path: Path) -> np.ndarray | Mesh:
    """Returns a file's mesh or, if it has no faces, its points as float64 (n, 3).

    A point with no finite coordinate is a scanner's mark for nothing seen. Such points are left
    out, and counted on standard error.
    """
    suffix = path.suffix.lower()
    if suffix in (*meshes.MESH_SUFFIXES, *meshes.CAD_FORMATS, *meshes.OTHER_MODEL_SUFFIXES):
        found = meshes.read_mesh_or_vertices(path, textured=False)
        return found if isinstance(found, Mesh) else _checked(path, found)
    if suffix not in _READERS:
        raise UserError(
            f"{path} is not a cloud or a mesh: its name must end in {', '.join(SUFFIXES)}"
        )
    return _checked(path, _READERS[suffix](path))


def _checked(path: Path, points: np.ndarray) -> np.ndarray:
    if not 1 <= len(points) <= MOST_POINTS:
        raise UserError(f"{path} must hold 1 to {MOST_POINTS} points, not {len(points)}")
    is_finite = np.isfinite(points)
    is_seen = is_finite.any(axis=1)
    is_bad = ~is_finite.all(axis=1) & (is_seen | ~is_seen.any())
    if is_bad.any():
        raise UserError(f"point {is_bad.argmax() + 1} of {path} is not finite")
    if unseen := np.count_nonzero(~is_seen):
        note = f"Left out {unseen} of the {len(points)} points in {path}, which have no position"
        print(as_name(note), file=sys.stderr)
    return points[is_seen].astype(np.float64)


def _positions(path: Path, array: np.ndarray) -> np.ndarray:
    """Returns an array's x, y and z, without any colours or normals that follow them."""
    array = array[0] if array.shape[:1] == (1,) and array.ndim == 3 else array
    if {*"xyz"} <= {*(array.dtype.names or ())}:
        array = np.column_stack([array[axis].ravel() for axis in "xyz"])
    if array.ndim == 2 and array.dtype.kind in "fiu":
        if len(array) in (3, 6) and array.shape[1] > MOST_COLUMNS:
            return array[:3].T
        # Three rows of a few more columns could be meant either way.
        if 3 <= array.shape[1] <= (3 if len(array) == 3 else MOST_COLUMNS):
            return array[:, :3]
    raise UserError(f"{path} must hold numbers of shape (n, 3), not {array.dtype} {array.shape}")


def _read_npz(path: Path) -> np.ndarray:
    arrays = read_arrays(path)
    for name in arrays if len(arrays) == 1 else _ARRAY_NAMES:
        if name in arrays:
            return _positions(path, arrays[name])
    raise UserError(f"{path} must hold one array, or one named points; it has {list(arrays)}")


def _read_scan(path: Path) -> np.ndarray:
    try:
        points, promised = (_read_pcd if path.suffix.lower() == ".pcd" else _read_las)(path)
    except (OSError, UserError):
        raise
    except Exception as error:  # Each library fails in its own ways.
        raise meshes.unreadable(path, error) from error
    if len(points) != promised:
        raise UserError(f"{path} promises {promised} points and has {len(points)}; is it cut off?")
    return points


def _read_pcd(path: Path) -> tuple[np.ndarray, int]:
    import pypcd4

    content = path.read_bytes()
    if re.search(rb"\nDATA ascii", content[:4096]):  # Text often has more digits than a float.
        content = re.sub(rb"\nSIZE.*", lambda line: line[0].replace(b"4", b"8"), content, count=1)
    cloud = pypcd4.PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(content)))
    return cloud.numpy(("x", "y", "z")), cloud.metadata.points


def _read_las(path: Path) -> tuple[np.ndarray, int]:
    import laspy

    with laspy.open(path) as file:
        if (promised := file.header.point_count) > MOST_POINTS:
            raise UserError(f"{path} must hold 1 to {MOST_POINTS} points, not {promised}")
        return file.read().xyz, promised


_READERS: dict[str, Callable[[Path], np.ndarray]] = {
    **dict.fromkeys((".las", ".laz", ".pcd"), _read_scan),
    ".npy": lambda path: _positions(path, read_array(path)),
    ".npz": _read_npz,
    **dict.fromkeys(
        (".asc", ".csv", ".pts", ".tsv", ".txt", ".xyz", ".xyzn", ".xyzrgb"), read_table
    ),
}
SUFFIXES = (*meshes.MESH_SUFFIXES, *_READERS)
