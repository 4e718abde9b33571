"""Writes and reads the HDF5 data set. `docs/data.md` gives its layout."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import h5py
import numpy as np

from ssl_net.data import checksums
from ssl_net.data.cache import Reader, remembering
from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing
from ssl_net.files.paths import short_path
from ssl_net.files.patient import PatientFile
from ssl_net.files.pictures import decode_pngs
from ssl_net.geometry.camera import INPUT_SIZE, Viewport
from ssl_net.settings import CLOUD_POINTS, SCORED_POINTS, SPLITS

FORMAT = "ssl-net data"
# Version 2 adds other sizes, and data without cameras or clouds. All else is written as 1.
FORMAT_VERSION = 2
# The split of a model whose cloud does not line up. It is kept only to be looked at.
UNUSED = "unused"
# The split of an object that has pictures alone. Its clouds are zeros, and its cameras stand-ins.
UNLABELLED = "unlabelled"

GENERATED, MESHES, RENDERINGS, PIX3D = "procedural", "meshes", "renderings", "pix3d"
SHAPENET, SHAPENET_MESHES, PAIRS = "shapenet", "shapenet-meshes", "pairs"
_ORIGINS = {
    GENERATED: "generated data, not ShapeNet",
    SHAPENET: "from ShapeNet's renderings",
    SHAPENET_MESHES: "from ShapeNet's meshes, rendered here: not comparable with Table 2",
    PIX3D: "from Pix3D's photographs",
}
_MODELS_PER_WRITE = 16
# A data set whose pictures and clouds take no more than this is kept in memory as it is read.
MOST_CACHED_BYTES = 2 << 30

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


class DataSizes(NamedTuple):
    """The number of points in a training cloud, and the side of the networks' input in pixels."""

    points: int = CLOUD_POINTS
    picture_size: int = INPUT_SIZE


DEFAULT_SIZES = DataSizes()


class Views(NamedTuple):
    """One model's V views: RGBA PNG files, R (V, 3, 3), t (V, 3) and focal lengths (V,)."""

    pngs: list[bytes]
    rotations: np.ndarray
    translations: np.ndarray
    focal_lengths: np.ndarray


class Model(NamedTuple):
    """One object: a cloud (n, 3) to train on, and another (1024, 3) to be scored against."""

    category: str
    id: str
    split: str
    cloud: np.ndarray
    truth: np.ndarray
    views: Views


class Problem(NamedTuple):
    """Records a model's fault, and what became of the model: `skipped`, `unused` or `kept`."""

    category: str
    id: str
    outcome: str
    reason: str


def write_store(
    path: Path,
    models: Iterable[Model],
    source: str,
    on_white: bool = False,
    problems: Sequence[Problem] = (),
    sizes: DataSizes = DEFAULT_SIZES,
    has_cameras: bool = True,
) -> None:
    """Writes models a few at a time. `path` appears only once all of them are on the disk."""
    with replacing(path) as scratch, PatientFile(scratch, "w+") as stream:
        with h5py.File(stream, "w") as file:
            hasher = _write_models(file, stream.while_sound(models), sizes.points)
            if problems:
                file.create_dataset("problems", data=problems, dtype=h5py.string_dtype())
            file.attrs.update(source=source, on_white=on_white)
            file.attrs.update(version=1, format=FORMAT)
            has_all_clouds = UNLABELLED not in file["models/split"].asstr()[:]
            if sizes != DEFAULT_SIZES or not (has_cameras and has_all_clouds):
                file.attrs.update(version=FORMAT_VERSION, picture_size=sizes.picture_size)
                file.attrs.update(has_cameras=has_cameras)
            hasher.write(file, problems)
        stream.finish()


def accept_edits(path: Path) -> None:
    """Gives a data set that was edited on purpose a new fingerprint and new checksums."""
    with h5py.File(path, "r+", locking=False) as file:
        checksums.hash_file(file, list(_COLUMNS)).write(file, checksums.read_problems(file))


def _write_models(file: h5py.File, models: Iterable[Model], points: int) -> checksums.Hasher:
    """Writes the columns, and returns their hashes."""
    layout = _COLUMNS | {"models/cloud": (np.float32, (points, 3), 1)}
    columns = {
        name: file.create_dataset(
            name, (0, *row), dtype, maxshape=(None, *row), chunks=(chunk, *row)
        )
        for name, (dtype, row, chunk) in layout.items()
    }
    hasher, png_bytes = checksums.Hasher(), 0
    numbered = enumerate(models)
    while group := list(itertools.islice(numbered, _MODELS_PER_WRITE)):
        waiting: dict[str, list[np.ndarray]] = {name: [] for name in columns}
        for index, model in group:
            for name, rows in _rows(model, index, png_bytes).items():
                waiting[name].append(np.ascontiguousarray(rows, _COLUMNS[name][0]))
            hasher.add({name: arrays[-1] for name, arrays in waiting.items()})
            png_bytes += len(waiting["png"][-1])
        for name, column in columns.items():
            block = np.concatenate(waiting.pop(name))
            column.resize(len(column) + len(block), axis=0)
            column[-len(block) :] = block
    return hasher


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
    """Reads an open data set. Names and cameras stay in memory; the rest is read by the row.

    Models and views are numbered from 0 across the whole file, and a model's views are adjacent.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._cached: dict[str, Reader] = {}
        if not path.is_file():
            raise UserError(f"there is no data set at {path}; make one with `ssl-net prepare`")
        try:
            self._file = _open(path)
            self._check_format()
            self._reader = checksums.CheckedReader(self._file, list(_COLUMNS), self.damaged)
            self.fingerprint: str = self._file.attrs["fingerprint"]
            self.source: str = self._file.attrs["source"]
            self.on_white = bool(self._file.attrs.get("on_white", False))
            self.categories: np.ndarray = self._reader.column("models/category")
            self.ids: np.ndarray = self._reader.column("models/id")
            self.splits: np.ndarray = self._reader.column("models/split")
            self.view_counts: np.ndarray = self._reader.column("models/view_count")
            self.points: int = self._file["models/cloud"].shape[1]
            self.picture_size = int(self._file.attrs.get("picture_size", INPUT_SIZE))
            # Pix3D's photographs are cropped, which leaves them without a camera.
            self.has_cameras = self.source != PIX3D and bool(self._file.attrs.get("has_cameras", 1))
        except PermissionError:
            raise
        except checksums.READ_ERRORS as error:
            raise self.damaged() from error
        self.first_views = np.cumsum(self.view_counts) - self.view_counts
        self.unlabelled = np.flatnonzero(self.splits == UNLABELLED)
        self.viewport = Viewport(self.picture_size)

    def keep_in_memory(self) -> None:
        """Reads and decodes each picture and cloud only once from now on, if they all fit."""
        side = self.viewport.view_size
        pictures = (int(self.view_counts.sum()), side, side, 4)
        clouds = (len(self.ids), self.points, 3)
        fits = math.prod(pictures) + 4 * math.prod(clouds) <= MOST_CACHED_BYTES
        if fits and not self._cached:
            self._cached = {
                "pictures": remembering(self._decode, pictures, np.uint8),
                "clouds": remembering(self._read_clouds, clouds, np.float32),
            }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cached.clear()
        self._file.close()

    def _check_format(self) -> None:
        if self._file.attrs.get("format") != FORMAT:
            raise UserError(f"{self.path} is not a data set made by `ssl-net prepare`")
        if self._file.attrs["version"] > FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a later ssl-net; upgrade to read it")

    def damaged(self) -> UserError:
        """Returns the error for a file that cannot be read."""
        return UserError(
            f"{self.path} is cut off, damaged or not a data set; copy or prepare it again"
        )

    @property
    def is_generated(self) -> bool:
        """Whether the shapes are procedural, which every result on them must say."""
        return self.source == GENERATED

    @property
    def is_shapenet(self) -> bool:
        """Whether the models are ShapeNet's, in whichever form."""
        return self.source in (SHAPENET, SHAPENET_MESHES)

    @property
    def has_photo_cameras(self) -> bool:
        """Whether the lens differs from view to view."""
        return bool(np.ptp(self._views["focal_length"]))

    def require_one_lens(self) -> None:
        """Refuses data with many lenses, since the paper's learned renderer sees only the pose."""
        if self.has_photo_cameras:
            raise UserError(
                f"the paper's silhouette branch knows one lens, and {self.path} has many; "
                "use the plus preset, or prepare the data "
                + ("with --ignore_cameras" if self.source == PAIRS else "without --cameras=photo")
            )

    def require_picture_size(self, size: int) -> None:
        """Refuses to feed networks that were made for pictures of another size."""
        if size != self.picture_size:
            raise UserError(
                f"the model reads pictures of {size} pixels, and those of {self.path} have "
                f"{self.picture_size}; prepare the data with --size={size}"
            )

    def describe(self) -> str:
        """Returns the line that heads results from this data."""
        origin = _ORIGINS.get(self.source, f"from {self.source}")
        if self.on_white:
            origin += ", on white: not comparable with Table 2"
        if (self.points, self.picture_size) != DEFAULT_SIZES:
            origin += f", {self.points} points and {self.picture_size} pixels"
        if self.source == PAIRS and not self.has_cameras:
            origin += ", without cameras"
        count = (self.splits != UNUSED).sum()
        return f"{short_path(self.path)} ({count} models, {origin}; fingerprint {self.fingerprint})"

    def problems(self) -> list[Problem]:
        """Returns what `prepare` reported."""
        return [Problem(*row) for row in self._reader.problems]

    def models_in(self, split: str) -> np.ndarray:
        """Returns the models of `train`, `val`, `test` or `all` three."""
        models = np.flatnonzero(np.isin(self.splits, SPLITS if split == "all" else split))
        if not len(models):
            raise UserError(f"{self.path} has no models in its {split} split")
        return models

    def views_of(self, models: np.ndarray) -> np.ndarray:
        """Returns every view of the models, in order."""
        spans = zip(self.first_views[models], self.view_counts[models], strict=True)
        return np.concatenate([np.arange(first, first + count) for first, count in spans])

    def models_of(self, views: np.ndarray) -> np.ndarray:
        """Returns the model that each view shows."""
        return np.searchsorted(self.first_views, views, side="right") - 1

    def names_of(self, views: np.ndarray) -> list[tuple[str, str, int]]:
        """Returns each view's category, model id, and number among the model's views."""
        models = self.models_of(views)
        numbers = (views - self.first_views[models]).tolist()
        return list(zip(self.categories[models], self.ids[models], numbers, strict=True))

    def clouds(self, models: np.ndarray) -> np.ndarray:
        """Returns the training clouds (B, points, 3), in farthest-point order."""
        return self._cached.get("clouds", self._read_clouds)(models)

    def truths(self, models: np.ndarray) -> np.ndarray:
        """Returns the ground truth (B, 1024, 3), sampled apart from the clouds where possible."""
        return self._reader.clouds("models/truth", models)

    def poses(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns R (B, 3, 3) and t (B, 3). Without `has_cameras`, they are only for drawing."""
        return self._views["rotation"][views], self._views["translation"][views]

    def focal_lengths(self, views: np.ndarray) -> np.ndarray:
        """Returns the focal lengths (B,) in pixels."""
        return self._views["focal_length"][views]

    def pngs(self, views: np.ndarray) -> list[bytes]:
        """Returns each view's PNG file."""
        return self._reader.pngs(views, self._views["png_span"][views])

    def pictures(self, views: np.ndarray) -> np.ndarray:
        """Returns whole views as uint8 RGBA (B, H, H, 4), where H is 137 by default."""
        return self._cached.get("pictures", self._decode)(views)

    def input_pictures(self, views: np.ndarray) -> np.ndarray:
        """Returns the part of the views that the networks see, as uint8 RGBA (B, S, S, 4)."""
        return self.pictures(views)[:, self.viewport.window, self.viewport.window]

    def _decode(self, views: np.ndarray) -> np.ndarray:
        try:
            return decode_pngs(self.pngs(views), self.viewport.view_size)
        except (OSError, ValueError) as error:
            raise self.damaged() from error

    @functools.cached_property
    def _views(self) -> dict[str, np.ndarray]:
        """Holds all cameras and spans, since reading one by the row is as slow as decoding."""
        names = ("rotation", "translation", "focal_length", "png_span")
        return {name: self._reader.column(f"views/{name}") for name in names}

    def _read_clouds(self, models: np.ndarray) -> np.ndarray:
        return self._reader.clouds("models/cloud", models)


def _open(path: Path) -> h5py.File:
    """Opens a data set for reading, without HDF5's lock if the file system cannot give one."""
    try:
        # Shuffled reads never hit a chunk cache, and would load whole chunks to fill it.
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError:
        # This comes second because HDF5 refuses it for a file that the caller has open too.
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)
