"""Checks everything that is read from a data set against a checksum.

Each cloud and each picture has a CRC-32 of its own, so reading one never needs a pass over the
file. The small columns are read whole, and have one each. Data sets from version 0.1.0 hold only
the fingerprint. They are compared with it once, and their checksums are kept in the user's cache.
"""

import array
import collections
import contextlib
import hashlib
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence

import h5py
import numpy as np
from imagecodecs import zlibng_crc32 as crc32  # It is four times as fast as zlib's.

from ssl_net.files.atomic import replacing
from ssl_net.machine import cache_folder
from ssl_net.progress import progress_bar

# What h5py raises for a damaged file depends on which of its structures was hit.
READ_ERRORS = (OSError, LookupError, RuntimeError, TypeError, ValueError, MemoryError)

_GROUP = "checksums"
_CLOUDS = ("models/cloud", "models/truth")

# By a column's name: the CRC-32 of each of its clouds or pictures, or else one of the whole column.
Table = Mapping[str, np.ndarray]
Problems = Sequence[Sequence[str]]


class Hasher:
    """Computes a data set's fingerprint and checksums from its models, which are added in order."""

    def __init__(self) -> None:
        self._fingerprint = hashlib.sha256()
        self._crcs: dict[str, array.array] = collections.defaultdict(lambda: array.array("I"))

    def add(self, model: Mapping[str, np.ndarray]) -> None:
        """Adds one model's rows of every column, as contiguous arrays of the stored types."""
        for name, rows in model.items():
            is_text = rows.dtype == object
            self._fingerprint.update(json.dumps(rows.tolist()).encode() if is_text else rows.data)
            crcs = self._crcs[name]
            if name == "png":
                spans = model["views/png_span"]
                crcs.extend(_crc(rows[start:end]) for start, end in (spans - spans[:1, :1]))
            elif name in _CLOUDS:
                crcs.extend(map(_crc, rows))
            else:
                crcs.append(_crc(rows, crcs.pop() if crcs else 0))

    @property
    def fingerprint(self) -> str:
        """The hash that identifies the data set's content."""
        return self._fingerprint.hexdigest()[:16]

    @property
    def table(self) -> Table:
        """The checksums of the models added so far."""
        return {name: np.array(crcs, np.uint32) for name, crcs in self._crcs.items()}

    def write(self, file: h5py.File, problems: Problems) -> None:
        """Stores the fingerprint and the checksums in a file that is otherwise complete."""
        file.attrs["fingerprint"] = self.fingerprint
        file.pop(_GROUP, None)
        for name, crcs in {**self.table, "description": _description_crc(file, problems)}.items():
            file[f"{_GROUP}/{name}"] = crcs


class CheckedReader:
    """Reads an open data set, and raises the error that `damaged` returns if anything is wrong."""

    def __init__(
        self, file: h5py.File, names: Sequence[str], damaged: Callable[[], Exception]
    ) -> None:
        """Takes an open file, and its columns' `names` in the order that the fingerprint uses."""
        self._damaged = damaged
        with self._reading():
            self._columns = {name: file[name] for name in names}
            self.problems = read_problems(file)
            if _GROUP in file:
                _require(file[_GROUP]["description"][()] == _description_crc(file, self.problems))
                self._table: Table = {name: file[_GROUP][name][:] for name in names}
            else:
                self._table = _cached_table(file, names)

    def column(self, name: str) -> np.ndarray:
        """Returns the whole of a column other than the clouds and the pictures."""
        with self._reading():
            values = _read(self._columns[name], slice(None))
            _require(_crc(values) == self._table[name][0])
        return values

    def clouds(self, name: str, models: np.ndarray) -> np.ndarray:
        """Returns the models' clouds (B, n, 3) from `models/cloud` or `models/truth`."""
        column, expected = self._columns[name], self._table[name][models].tolist()
        with self._reading():
            clouds = [column[model] for model in models.tolist()]
            _require(list(map(_crc, clouds)) == expected)
        return np.stack(clouds)

    def pngs(self, views: np.ndarray, spans: np.ndarray) -> list[bytes]:
        """Returns the views' PNG files, given where each starts and ends (B, 2)."""
        column, expected = self._columns["png"], self._table["png"][views].tolist()
        with self._reading():
            pngs = [column[start:end].tobytes() for start, end in spans.tolist()]
            _require(list(map(crc32, pngs)) == expected)
        return pngs

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except READ_ERRORS as error:
            raise self._damaged() from error


def hash_file(file: h5py.File, names: Sequence[str]) -> Hasher:
    """Reads the named columns from end to end, a model at a time, and returns their hashes."""
    large = {name: file[name] for name in ("png", *_CLOUDS)}
    small = {name: _read(file[name], slice(None)) for name in names if name not in large}
    counts, (starts, ends) = small["models/view_count"], small["views/png_span"].T
    # A damaged span could ask for the whole file at once.
    _require(((starts[1:] == ends[:-1]) | (starts[1:] == 0)).all())
    first_views = [0, *np.cumsum(counts).tolist()]
    # No model would cover a surplus row, and yet it would be read later.
    for name, values in small.items():
        _require(len(values) == (first_views[-1] if name.startswith("views/") else len(counts)))

    hasher, columns = Hasher(), small | large
    with progress_bar("check the data", len(counts), "model") as bar:
        for model in range(len(counts)):
            own, views = slice(model, model + 1), slice(*first_views[model : model + 2])
            pngs = slice(starts[views][0], ends[views][-1]) if counts[model] else slice(0)
            places = {"models": own, "views": views, "png": pngs}
            hasher.add({name: columns[name][places[name.partition("/")[0]]] for name in names})
            bar.update()
    return hasher


def _cached_table(file: h5py.File, names: Sequence[str]) -> Table:
    """Returns the checksums of a file that holds none, once it has matched its fingerprint."""
    fingerprint = file.attrs["fingerprint"]
    path = cache_folder() / f"checksums-{fingerprint}.npz"
    with contextlib.suppress(*READ_ERRORS, EOFError, zipfile.BadZipFile), np.load(path) as cached:
        return {name: cached[name] for name in names}
    hasher = hash_file(file, names)
    _require(hasher.fingerprint == fingerprint)
    # If the cache cannot be written, the next command checks the file again.
    with contextlib.suppress(OSError), replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **hasher.table)
    return hasher.table


def read_problems(file: h5py.File) -> Problems:
    """Returns the rows that `prepare` reported, unchecked."""
    return _read(file["problems"], slice(None)).tolist() if "problems" in file else []


def _description_crc(file: h5py.File, problems: Problems) -> int:
    """Returns the checksum of the attributes and the problems, which the fingerprint omits."""
    attributes = {name: np.asarray(value).tolist() for name, value in file.attrs.items()}
    return crc32(json.dumps([attributes, problems], sort_keys=True).encode())


def _read(column: h5py.Dataset, rows: slice) -> np.ndarray:
    return (column.asstr() if column.dtype == object else column)[rows]


def _crc(values: np.ndarray, before: int = 0) -> int:
    """Returns the CRC-32 of an array, continued from that of the rows before it."""
    if values.dtype == object:
        return crc32("".join(f"{text}\0" for text in values).encode(), before)
    if not values.size:
        return before
    return crc32(values.reshape(-1).view(np.uint8), before)  # type: ignore[arg-type]


def _require(is_intact: bool | np.bool_) -> None:
    if not is_intact:
        raise ValueError("the content does not match its checksum")
