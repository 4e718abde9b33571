"""Baselines that learn nothing: each answers a view with one of the training shapes."""

import abc
import functools
from collections.abc import Iterator

import numpy as np
from PIL import Image

from ssl_net import ops, seeds
from ssl_net.data.store import Store
from ssl_net.evaluation.methods import Answer, CloudSource, in_batches
from ssl_net.geometry.frames import to_unit_side
from ssl_net.preprocessing.masking import silhouettes_of
from ssl_net.progress import progress_bar

# Up to this many training shapes, every pair is compared in full.
MOST_COMPARED = 512
_SKETCH_POINTS = 128
_THUMBNAIL_SIDE, _VIEWS_PER_MODEL = 32, 8
_ROWS_AT_ONCE = 2048


class _Retrieval(CloudSource):
    label: str

    def __init__(self, store: Store) -> None:
        self.store, self._training = store, store.models_in("train")
        self.description = f"none; {self.label.lower()}"
        sizes = (MOST_COMPARED, _SKETCH_POINTS, _THUMBNAIL_SIDE, _VIEWS_PER_MODEL)
        self.identity = (self.label, sizes)

    @abc.abstractmethod
    def choose(self, views: np.ndarray) -> np.ndarray:
        """Returns the number of the training model that answers each view."""

    def answers(self, views: np.ndarray, batch_size: int) -> Iterator[Answer]:
        for many in in_batches(views, _ROWS_AT_ONCE):
            chosen = in_batches(self.choose(many), batch_size)
            for part, models in zip(in_batches(many, batch_size), chosen, strict=True):
                yield Answer(part, self.store.clouds(models))

    def _shapes(self, models: np.ndarray) -> np.ndarray:
        """Returns the models' ground truth (B, 1024, 3), scaled as for scoring."""
        return to_unit_side(self.store.truths(models))


class Medoid(_Retrieval):
    """Answers with the training shape of the true category with the least mean CD to the others."""

    label = "Category medoid"

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._medoid_of = functools.cache(self._find)

    def choose(self, views: np.ndarray) -> np.ndarray:
        categories = self.store.categories[self.store.models_of(views)]
        return np.array([self._medoid_of(category) for category in categories])

    def _find(self, category: str) -> int:
        members = self._training[self.store.categories[self._training] == category]
        members = members if len(members) else self._training
        members = seeds.stream("medoid", category).permutation(members)[:MOST_COMPARED]
        shapes = self._shapes(members)
        return members[np.argmin([_distances(shape, shapes).mean() for shape in shapes])]


class NearestSilhouette(_Retrieval):
    """Answers with the shape of the training view with the most similar silhouette.

    Silhouettes are cropped and shrunk before they are compared.
    """

    label = "Nearest silhouette"

    def choose(self, views: np.ndarray) -> np.ndarray:
        known_views, known = self._known
        asked = self._thumbnails(views).astype(np.float32)
        least, nearest = np.full(len(views), np.inf), np.zeros(len(views), int)
        for rows in in_batches(np.arange(len(known)), _ROWS_AT_ONCE):
            block = known[rows].astype(np.float32)
            # The squared distance, less the part that is the same for every row.
            distances = np.square(block).sum(axis=1) - 2 * asked @ block.T
            found = distances.min(axis=1)
            nearest = np.where(found < least, rows[distances.argmin(axis=1)], nearest)
            least = np.minimum(found, least)
        return self.store.models_of(known_views[nearest])

    @functools.cached_property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        store = self.store
        views = store.views_of(self._training)
        views = views[views - store.first_views[store.models_of(views)] < _VIEWS_PER_MODEL]
        parts = []
        with progress_bar("training silhouettes", len(views), "view") as bar:
            for part in in_batches(views, _ROWS_AT_ONCE):
                parts.append(self._thumbnails(part))
                bar.update(len(part))
        return views, np.concatenate(parts)

    def _thumbnails(self, views: np.ndarray) -> np.ndarray:
        """Returns each view's silhouette, cropped and shrunk, as a uint8 row (B, 1024)."""
        return np.stack([_thumbnail(mask) for mask in silhouettes_of(self.store.pictures(views))])


class Oracle(_Retrieval):
    """Answers with the training shape nearest to the ground truth, by CD before ICP.

    That is the best that retrieval can do.
    """

    label = "Best training shape (oracle)"

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._best_for = functools.cache(self._find)

    def choose(self, views: np.ndarray) -> np.ndarray:
        return np.array([self._best_for(model) for model in self.store.models_of(views)])

    @functools.cached_property
    def _sketches(self) -> np.ndarray:
        """The first points of each training shape, which cover it evenly."""
        parts = in_batches(self._training, _ROWS_AT_ONCE)
        return np.concatenate([self._shapes(part)[:, :_SKETCH_POINTS].copy() for part in parts])

    def _find(self, model: int) -> int:
        (truth,) = self._shapes(np.array([model]))
        rough = _distances(truth[:_SKETCH_POINTS], self._sketches)
        shortlist = self._training[np.argsort(rough, kind="stable")[:MOST_COMPARED]]
        return shortlist[np.argmin(_distances(truth, self._shapes(shortlist)))]


BASELINES: dict[str, type[_Retrieval]] = {
    "medoid": Medoid,
    "nearest_silhouette": NearestSilhouette,
    "oracle": Oracle,
}


def _distances(cloud: np.ndarray, clouds: np.ndarray) -> np.ndarray:
    """Returns the CD (B,) from one cloud (n, 3) to each of (B, n, 3)."""
    return ops.chamfer_distance(np.broadcast_to(cloud, clouds.shape), clouds).numpy()


def _thumbnail(silhouette: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(silhouette).convert("L")
    left, top, right, bottom = picture.getbbox() or (0, 0, 1, 1)
    side = max(right - left, bottom - top)
    left, top = (left + right - side) // 2, (top + bottom - side) // 2
    square = picture.crop((left, top, left + side, top + side))
    return np.asarray(square.resize((_THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)).ravel()
