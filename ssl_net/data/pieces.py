"""Keeps each finished model in a file, a piece, until all are joined into a data set.

HDF5 itself does not survive a crash.
"""

import contextlib
import hashlib
import json
import os
import pickle
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ssl_net
from ssl_net.data.sources.source import Recipe
from ssl_net.data.store import Views
from ssl_net.files.atomic import replacing
from ssl_net.files.locks import exclusively
from ssl_net.geometry.outlines import Fit
from ssl_net.settings import SCORED_POINTS

_OUR_FILES = re.compile(r"[0-9a-f]{32}\.piece|joined\.h5|\..*\.partial")


class Verdict(NamedTuple):
    """Holds the findings on one model, which must be known for all before any is joined."""

    fit: Fit | None
    on_white: bool
    remarks: Sequence[str]


class Piece(NamedTuple):
    """A model's cloud (n, 3), ground truth (1024, 3) and views."""

    cloud: np.ndarray
    truth: np.ndarray
    views: Views
    verdict: Verdict


class Pieces:
    """Manages the folder of pieces. Each is named by a hash of its inputs, so none goes stale."""

    def __init__(self, folder: Path, shared_files: Sequence[Path]) -> None:
        self.folder = folder
        self._shared = hashlib.sha256(repr((ssl_net.__version__, _stamps(shared_files))).encode())

    def path_of(self, recipe: Recipe) -> Path:
        """Returns the path of the recipe's piece, given the present state of its input files."""
        key = self._shared.copy()
        key.update(pickle.dumps(recipe.make) + repr(_stamps(recipe.files)).encode())
        return self.folder / f"{key.hexdigest()[:32]}.piece"

    def clear(self, keep: frozenset[Path] = frozenset()) -> None:
        """Deletes the pieces that are not in `keep`, and what a killed process was writing."""
        for path in self.folder.iterdir():
            if _OUR_FILES.fullmatch(path.name) and path not in keep:
                path.unlink()


@contextlib.contextmanager
def claimed(out: Path, shared_files: Sequence[Path]) -> Iterator[Pieces]:
    """Locks and yields the pieces of the data set `out`, and afterwards removes an empty folder."""
    folder = out.with_name(f"{out.name}.partial")
    with exclusively(folder, f"preparing {out}") as lock:
        try:
            yield Pieces(folder, shared_files)
        finally:
            lock.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                folder.rmdir()


def _stamps(files: Sequence[Path | str]) -> list[tuple[str, int, int]]:
    """Returns the name, size and time of each file, and of each file that a folder holds."""
    stamps = []
    for file in files:
        with contextlib.suppress(OSError):
            inside = sorted(entry.path for entry in os.scandir(file)) if os.path.isdir(file) else []
            for path in inside or [os.fspath(file)]:
                status = os.stat(path)
                stamps.append((os.path.basename(path), status.st_size, status.st_mtime_ns))
    return stamps


def write_piece(path: Path, piece: Piece) -> None:
    """Writes a piece as a checksum, a line of JSON, the arrays as float32, and the PNG files."""
    pngs, *cameras = piece.views
    header = json.dumps([piece.verdict, list(map(len, pngs)), len(piece.cloud)]).encode() + b"\n"
    arrays = (np.asarray(part, "<f4").tobytes() for part in (piece.cloud, piece.truth, *cameras))
    content = b"".join([header, *arrays, *pngs])
    with replacing(path) as scratch:
        scratch.write_bytes(_checksum(content) + content)


def read_piece(path: Path) -> Piece | None:
    """Returns the piece, or None if its file is absent or, as after a power cut, incomplete."""
    stored = path.read_bytes() if path.exists() else b""
    if len(stored) <= 4 or stored[:4] != _checksum(stored[4:]):
        return None
    start = stored.index(b"\n", 4) + 1
    (fit, on_white, remarks), sizes, points = json.loads(stored[4:start])
    count = len(sizes)
    arrays = []
    for shape in ((points, 3), (SCORED_POINTS, 3), (count, 3, 3), (count, 3), (count,)):
        arrays.append(np.ndarray(shape, "<f4", stored, start))
        start += arrays[-1].nbytes
    ends = (start + np.cumsum(sizes)).tolist()
    pngs = [stored[end - size : end] for end, size in zip(ends, sizes, strict=True)]
    verdict = Verdict(fit and Fit(*fit), on_white, remarks)
    return Piece(arrays[0], arrays[1], Views(pngs, *arrays[2:]), verdict)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
