"""Reads another method's clouds, from a folder of `<category>/<id>/<view>.npy`."""

import collections
import hashlib
import unicodedata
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

_MOST_NAMED = 5


class SavedClouds(CloudSource):
    """Reads the saved clouds of one split. Views that have none are left out, as coverage shows.

    Files that are not scored are counted and named on standard output.
    """

    def __init__(
        self, folder: Path, store: Store, split: str, axes: Axes, points: int = SCORED_POINTS
    ) -> None:
        self.store, self.axes, self._points = store, axes, points
        self._paths, skipped = _find(folder, store, split)
        if not self._paths:
            example = "/".join(store.names_of(super().views_in(split)[:1])[0][:2])
            raise UserError(
                f"{folder} has no <category>/<id>/<view>.npy for the {split} split, "
                f"such as {example}/00.npy; it has {describe_contents(folder)}"
            )
        for reason, paths in skipped.items():
            names = ", ".join(str(path.relative_to(folder)) for path in paths[:_MOST_NAMED])
            more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
            print(
                as_name(f"Skipped {len(paths)} of the files in {folder}, {reason}: {names}{more}")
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


def _find(top: Path, store: Store, split: str) -> tuple[dict[int, Path], dict[str, list[Path]]]:
    """Returns each view's file, and the other files by the reason for which they are skipped."""
    exact = {
        name: model for model, name in enumerate(zip(store.categories, store.ids, strict=True))
    }
    alike = collections.defaultdict(list)
    for name, model in exact.items():
        alike[_folded(name)].append(model)
    wanted = set(store.models_in(split))
    paths: dict[int, Path] = {}
    skipped = collections.defaultdict(list)
    for folder, _, files in walk(top):
        name = (as_name(folder.absolute().parent.name), as_name(folder.absolute().name))
        # Letter case counts only between models whose names differ in nothing else.
        models = [exact[each] for each in (name, choy.named(name)) if each in exact][:1]
        models = models or alike[_folded(name)] or alike[_folded(choy.named(name))]
        for path in (folder / file for file in files):
            if not (path.suffix.lower() in SUFFIXES and path.stem.isdecimal()):
                skipped["whose names are not like 00.npy"].append(path)
            elif len(models) != 1:
                skipped["whose folders name no one model of the data set"].append(path)
            elif models[0] not in wanted:
                skipped[f"whose models are not in the {split} split"].append(path)
            elif (first := paths.setdefault(_view(path, store, models[0]), path)) != path:
                raise UserError(f"{first} and {path} are for the same view; keep one of them")
    return paths, skipped


def _view(path: Path, store: Store, model: int) -> int:
    if int(path.stem) >= (count := store.view_counts[model]):
        raise UserError(f"{path} is past that model's {count} views, which are counted from 00")
    return store.first_views[model] + int(path.stem)


def _folded(name: Name) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in name)
