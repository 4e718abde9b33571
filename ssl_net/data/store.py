"""The HDF5 data set. `docs/data.md` gives its layout."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import h5py
import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing
from ssl_net.settings import CLOUD_POINTS, SCORED_POINTS

FORMAT = "ssl-net data"
FORMAT_VERSION = 1
GENERATED = "procedural"

# Each column's type, the shape of a row, and the rows in a chunk.
_COLUMNS = {
    "models/category": (h5py.string_dtype(), (), 256),
    "models/id": (h5py.string_dtype(), (), 256),
    "models/split": (h5py.string_dtype(), (), 256),
    "models/view_count": (np.int32, (), 256),
    "models/cloud": (np.float32, (CLOUD_POINTS, 3), 1),
    "models/truth": (np.float32, (SCORED_POINTS, 3), 1),
    "views/model": (np.int32, (), 1024),
    "views/rotation": (np.float32, (3, 3), 1024),
    "views/translation": (np.float32, (3,), 1024),
    "views/focal_length": (np.float32, (), 1024),
    "views/png_span": (np.int64, (2,), 1024),
    "png": (np.uint8, (), 1 << 18),
}


class Views(NamedTuple):
    """One model's V views: RGBA PNG files, R (V, 3, 3), t (V, 3) and focal lengths (V,)."""

    pngs: list[bytes]
    rotations: np.ndarray
    translations: np.ndarray
    focal_lengths: np.ndarray


class Model(NamedTuple):
    """One object: a cloud (2048, 3) to train on, and another (1024, 3) to be scored against."""

    category: str
    id: str
    split: str
    cloud: np.ndarray
    truth: np.ndarray
    views: Views


def write_store(path: Path, models: Iterable[Model], source: str) -> None:
    """Writes models one at a time. `path` appears only once all of them are in."""
    fingerprint = hashlib.sha256()
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        columns = {
            name: file.create_dataset(
                name, (0, *row), dtype, maxshape=(None, *row), chunks=(chunk, *row)
            )
            for name, (dtype, row, chunk) in _COLUMNS.items()
        }
        for index, model in enumerate(models):
            for name, rows in _rows(model, index, first_byte=len(columns["png"])).items():
                column = columns[name]
                column.resize(len(column) + len(rows), axis=0)
                column[-len(rows) :] = rows
                is_text = column.dtype == object
                fingerprint.update(
                    json.dumps(rows).encode()
                    if is_text
                    else np.asarray(rows, column.dtype).tobytes()
                )
        file.attrs.update(
            format=FORMAT,
            version=FORMAT_VERSION,
            source=source,
            fingerprint=fingerprint.hexdigest()[:16],
        )


def _rows(model: Model, index: int, first_byte: int) -> dict[str, list | np.ndarray]:
    views = model.views
    edges = first_byte + np.cumsum([0, *map(len, views.pngs)])
    return {
        "models/category": [model.category],
        "models/id": [model.id],
        "models/split": [model.split],
        "models/view_count": [len(views.pngs)],
        "models/cloud": model.cloud[None],
        "models/truth": model.truth[None],
        "views/model": np.full(len(views.pngs), index),
        "views/rotation": views.rotations,
        "views/translation": views.translations,
        "views/focal_length": views.focal_lengths,
        "views/png_span": np.column_stack([edges[:-1], edges[1:]]),
        "png": np.frombuffer(b"".join(views.pngs), np.uint8),
    }


class Store:
    """An open data set. Only the models' names stay in memory; the rest is read by the row.

    Models and views are numbered from 0 across the whole file, and a model's views are adjacent.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise UserError(f"there is no data set at {path}; make one with `ssl-net prepare`")
        try:
            # Shuffled reads never hit a chunk cache, and would load whole chunks to fill it.
            self._file = h5py.File(path, "r", rdcc_nbytes=0)
            self._check_format()
            self._columns = {name: self._file[name] for name in _COLUMNS}
            self.fingerprint: str = self._file.attrs["fingerprint"]
            self.source: str = self._file.attrs["source"]
            self.categories: np.ndarray = self._columns["models/category"].asstr()[:]
            self.ids: np.ndarray = self._columns["models/id"].asstr()[:]
            self.splits: np.ndarray = self._columns["models/split"].asstr()[:]
            self.view_counts: np.ndarray = self._columns["models/view_count"][:]
        except (OSError, KeyError) as error:
            raise self.damaged() from error
        self.first_views = np.cumsum(self.view_counts) - self.view_counts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _check_format(self) -> None:
        if self._file.attrs.get("format") != FORMAT:
            raise UserError(f"{self.path} is not a data set made by `ssl-net prepare`")
        if self._file.attrs["version"] > FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a later ssl-net; upgrade to read it")

    def damaged(self) -> UserError:
        """The error for a file that cannot be read."""
        return UserError(
            f"{self.path} is cut off, damaged or not a data set; copy or prepare it again"
        )

    @property
    def is_generated(self) -> bool:
        """Whether the shapes are procedural, which every result on them must say."""
        return self.source == GENERATED

    def describe(self) -> str:
        """The line that heads results from this data."""
        origin = "generated data, not ShapeNet" if self.is_generated else f"from {self.source}"
        return f"{self.path} ({len(self.ids)} models, {origin}; fingerprint {self.fingerprint})"

    def models_in(self, split: str) -> np.ndarray:
        """The models of `train`, `val`, `test` or `all`."""
        models = np.flatnonzero((self.splits == split) | (split == "all"))
        if not len(models):
            raise UserError(f"{self.path} has no models in its {split} split")
        return models

    def views_of(self, models: np.ndarray) -> np.ndarray:
        """Every view of the models, in order."""
        spans = zip(self.first_views[models], self.view_counts[models], strict=True)
        return np.concatenate([np.arange(first, first + count) for first, count in spans])

    def models_of(self, views: np.ndarray) -> np.ndarray:
        """The model that each view shows."""
        return np.searchsorted(self.first_views, views, side="right") - 1

    def names_of(self, views: np.ndarray) -> list[tuple[str, str, int]]:
        """Each view's category, model id, and number among the model's views."""
        models = self.models_of(views)
        numbers = (views - self.first_views[models]).tolist()
        return list(zip(self.categories[models], self.ids[models], numbers, strict=True))

    def clouds(self, models: np.ndarray) -> np.ndarray:
        """(B, 2048, 3), in farthest-point order."""
        return self._read("models/cloud", models)

    def truths(self, models: np.ndarray) -> np.ndarray:
        """(B, 1024, 3), sampled independently of the clouds."""
        return self._read("models/truth", models)

    def poses(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """R (B, 3, 3) and t (B, 3)."""
        return self._read("views/rotation", views), self._read("views/translation", views)

    def pngs(self, views: np.ndarray) -> list[bytes]:
        """Each view's PNG file."""
        spans = self._read("views/png_span", views).tolist()
        return [self._columns["png"][start:end].tobytes() for start, end in spans]

    def _read(self, name: str, rows: np.ndarray) -> np.ndarray:
        column = self._columns[name]
        return np.stack([column[row] for row in rows.tolist()])
