"""Another method's clouds, from a folder of `<category>/<id>/<view>.npy`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ssl_net.data.sources.shapenet import choy
from ssl_net.data.splits import Name
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.evaluation.comparison import points_of
from ssl_net.evaluation.methods import Answer, CloudSource, in_batches
from ssl_net.files.clouds import SUFFIXES, read_cloud_or_mesh
from ssl_net.files.folders import as_name, describe_contents, walk
from ssl_net.files.paths import short_path
from ssl_net.geometry.frames import Axes
from ssl_net.settings import CLOUD_POINTS, SCORED_POINTS


class SavedClouds(CloudSource):
    """The files for one split. Views that have none are left out, and coverage shows it."""

    def __init__(
        self, folder: Path, store: Store, split: str, axes: Axes, points: int = SCORED_POINTS
    ) -> None:
        self.store, self.axes, self._points = store, axes, points
        self._paths = _find(folder, store, split)
        if not self._paths:
            example = "/".join(store.names_of(super().views_in(split)[:1])[0][:2])
            raise UserError(
                f"{folder} has no <category>/<id>/<view>.npy for the {split} split, "
                f"such as {example}/00.npy; it has {describe_contents(folder)}"
            )
        self.description = f"none; the clouds in {short_path(folder)}, taken as {axes.flags}"
        stamps = hashlib.sha256()
        for view, path in sorted(self._paths.items()):
            status = path.stat()
            stamps.update(repr((view, status.st_size, status.st_mtime_ns, status.st_ino)).encode())
        self.identity = [axes, stamps.hexdigest()]

    def views_in(self, split: str) -> np.ndarray:
        return np.intersect1d(super().views_in(split), list(self._paths))

    def answers(self, views: np.ndarray, batch_size: int) -> Iterator[Answer]:
        for part in in_batches(views, batch_size):
            yield Answer(part, [self._read(self._paths[view]) for view in part])

    def _read(self, path: Path) -> np.ndarray:
        points = points_of(read_cloud_or_mesh(path), max(CLOUD_POINTS, self._points), 0, "a")
        if len(points) < self._points:
            raise UserError(
                f"{path} has {len(points)} points, and the protocol scores {self._points}; "
                f"give --points={len(points)} or fewer"
            )
        return self.axes.to_project(points)


def _find(top: Path, store: Store, split: str) -> dict[int, Path]:
    """Each view's file."""
    models = {
        (store.categories[model], store.ids[model]): model for model in store.models_in(split)
    }
    paths: dict[int, Path] = {}
    for folder, _, files in walk(top):
        name: Name = (as_name(folder.absolute().parent.name), as_name(folder.absolute().name))
        model = models.get(name, models.get(choy.named(name)))
        if model is None:
            continue
        for path in (folder / file for file in files):
            if not (path.suffix.lower() in SUFFIXES and path.stem.isdecimal()):
                continue
            if int(path.stem) >= (count := store.view_counts[model]):
                raise UserError(
                    f"{path} is past that model's {count} views, which are counted from 00"
                )
            if (first := paths.setdefault(store.first_views[model] + int(path.stem), path)) != path:
                raise UserError(f"{first} and {path} are for the same view; keep one of them")
    return paths
