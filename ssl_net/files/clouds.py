"""Reads point-cloud files."""

import re
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.arrays import read_array, read_arrays
from ssl_net.files.meshes import CAD_FORMATS, MESH_SUFFIXES, NoSurface, read_mesh
from ssl_net.files.text import read_text
from ssl_net.geometry.mesh import Mesh

_TABLE_SUFFIXES = (".csv", ".pts", ".tsv", ".txt", ".xyz")
SUFFIXES = (*MESH_SUFFIXES, ".npy", ".npz", *_TABLE_SUFFIXES)
MOST_POINTS = 2**24

_MOST_TITLE_LINES = 20
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # But not a spreadsheet's error value.
_STARTS_WITH_NUMBER = re.compile(r"""[\s",;]*[-+]?([.,]?\d|nan\b|inf\b)""", re.IGNORECASE)


def read_cloud_or_mesh(path: Path) -> np.ndarray | Mesh:
    """A file's mesh or, if it has no faces, its points as float64 (n, 3)."""
    suffix = path.suffix.lower()
    if suffix in (*MESH_SUFFIXES, *CAD_FORMATS):
        try:
            return read_mesh(path, textured=False)
        except NoSurface as error:
            points = _loose_vertices(path, error)
    elif suffix == ".npy":
        points = read_array(path)
    elif suffix == ".npz":
        points = _only_cloud(path, read_arrays(path))
    elif suffix in _TABLE_SUFFIXES:
        points = _read_table(path)
    else:
        raise UserError(
            f"{path} is not a cloud or a mesh: its name must end in {', '.join(SUFFIXES)}"
        )

    points = points[0] if points.shape[:1] == (1,) and points.ndim == 3 else points
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise UserError(
            f"{path} must hold numbers of shape (n, 3), not {points.dtype} {points.shape}"
        )
    if not 1 <= len(points) <= MOST_POINTS:
        raise UserError(f"{path} must hold 1 to {MOST_POINTS} points, not {len(points)}")
    if (bad := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise UserError(f"point {bad[0] + 1} of {path} is not finite")
    return points.astype(np.float64)


def _loose_vertices(path: Path, no_surface: NoSurface) -> np.ndarray:
    import trimesh

    try:
        parts: list = trimesh.load_scene(path, path.suffix.lower()[1:], process=False).dump()
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise UserError(f"cannot read {path} ({error}); copy or export it again") from error
    if not parts or any(len(getattr(part, "faces", ())) for part in parts):
        raise no_surface
    points = np.concatenate([part.vertices for part in parts])
    with path.open("rb") as file:
        promised = re.search(rb"\nelement vertex +(\d+)", file.read(2**16))
    if promised and int(promised[1]) != len(points):
        raise UserError(f"{path} is cut off; copy or export it again")
    return points


def _only_cloud(path: Path, arrays: dict[str, np.ndarray]) -> np.ndarray:
    if "points" not in arrays and len(arrays) != 1:
        raise UserError(f"{path} must hold one array, or one named points; it has {list(arrays)}")
    return arrays["points"] if "points" in arrays else next(iter(arrays.values()))


def _read_table(path: Path) -> np.ndarray:
    """The columns that a header calls x, y and z, or else the first three."""
    lines = [line for line in read_text(path).splitlines() if line.strip(' \t,;"')]
    lines = [line for line in lines if not _COMMENT.match(line) or _names_axes(line)]
    first = _first_row(lines)
    if first is None:
        raise UserError(f"{path} has no rows of numbers")
    rows, above = lines[first:], lines[first - 1].strip() if first else ""
    if above.isdigit() and int(above) != len(rows):
        raise UserError(f"{path} promises {above} points and has {len(rows)}; is it cut off?")

    delimiter = _delimiter(rows[0])
    if delimiter != ",":
        rows = [row.replace(",", ".") for row in rows]
    elif len({row.count(",") for row in rows}) > 1:
        raise UserError(f"the rows of {path} do not all have as many commas; use decimal points")
    names = [
        name.strip(' "').lower() for name in above.rpartition(":")[2].lstrip("#/ ").split(delimiter)
    ]
    is_named = {*"xyz"} <= {*names} and len(names) == len(rows[0].split(delimiter))
    columns = [names.index(axis) for axis in "xyz"] if is_named else [0, 1, 2]
    has_more = len(rows[0].strip(" ,;").split(delimiter)) > 3
    if has_more and not is_named and _names_axes(above) and names[:3] != [*"xyz"]:
        raise UserError(f"the header of {path} must have one name for each column")
    try:
        points = np.loadtxt(
            rows, comments=None, delimiter=delimiter, usecols=columns, quotechar='"', ndmin=2
        )
    except ValueError as error:
        raise UserError(f"cannot read {path} as rows of x, y and z: {error}") from error
    if has_more and not is_named and len(points) > 1 and (np.diff(points[:, 0]) == 1).all():
        raise UserError(f"the first column of {path} counts the rows; name x, y and z in a header")
    return points


def _first_row(lines: list[str]) -> int | None:
    """Titles may come before it, and then a header or, in a .pts file, the count."""
    for index, line in enumerate(lines[: min(len(lines) - 1, _MOST_TITLE_LINES)]):
        # pandas numbers the columns of a bare array.
        if _names_axes(line) or (index == 0 and line == "0,1,2" and "." in lines[1]):
            return index + 1
    is_row = (_STARTS_WITH_NUMBER.match(line) and not line.strip().isdigit() for line in lines)
    return next((index for index, found in enumerate(is_row) if found), None)


def _names_axes(line: str) -> bool:
    return {*"xyz"} <= {*re.split(r'[\s,;"/#]+', line.lower())}


def _delimiter(row: str) -> str | None:
    """None for spaces and tabs. With any but a comma, a comma is a decimal one."""
    if ";" in row:
        return ";"
    words = row.split()
    has_separating_comma = any(word != word.strip(",") for word in words)
    return "," if len(words) < 3 or has_separating_comma else None
