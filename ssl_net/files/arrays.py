"""Reads NumPy's files, without unpickling anything."""

import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError

MOST_BYTES = 2**28
_DAMAGE = (
    *(EOFError, KeyError, MemoryError, RuntimeError, SyntaxError, TypeError, ValueError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def read_array(path: Path) -> np.ndarray:
    """Returns the array of a `.npy` file."""
    _check_size(path, path.stat().st_size)
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def read_arrays(path: Path, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """Returns the named arrays of a `.npz` file, by default all."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            members = archive.zip.infolist() if archive.zip else []
            _check_size(path, sum(member.file_size for member in members))
            return {name: archive[name] for name in names or archive.files}
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of 256 MiB for a file of arrays")


def _damaged(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} is cut off or does not hold the expected arrays ({error})")
