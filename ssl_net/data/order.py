"""Chooses the views that a phase trains on at each step, and those that it is validated on."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ssl_net import seeds
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.settings import Phase


class TrainingOrder:
    """Gives the views of each batch, as a pure function of the seed, the phase and the step."""

    def __init__(self, store: Store, phase: Phase, seed: int) -> None:
        labelled = labelled_models(store, phase.labelled_share, seed)
        size = phase.batch_size - phase.bare_pictures
        draw = _Draw(store, phase, labelled, size, seed, phase.name)
        self._draws: list[Callable[[int], np.ndarray]] = [draw.views_at]
        if phase.bare_pictures:
            self._draws.append(_unlabelled_draw(store, phase, labelled, seed))
        places = np.arange(phase.batch_size)
        self.is_labelled = places < size
        # Each example's object is known by the first place in the batch that shows it.
        self.objects = places - np.maximum(places - size, 0) % phase.views_per_object
        # Over all models, so that fewer labels do not also mean fewer steps.
        models = store.models_in("train")
        epoch = store.view_counts[models].sum() if phase.draw == "views" else len(models)
        self.steps = phase.steps or math.ceil(phase.epochs * int(epoch) / size)

    def views_at(self, step: int) -> np.ndarray:
        """Returns a step's views (B,). Epochs follow one another with no short batch between."""
        return np.concatenate([draw(step) for draw in self._draws])


def labelled_models(store: Store, share: float, seed: int) -> np.ndarray:
    """Returns a random share of each category's training models, rounded up and sorted."""
    models = store.models_in("train")
    chosen = []
    for category in np.unique(store.categories[models]):
        members = models[store.categories[models] == category]
        shuffled = seeds.stream(seed, "labelled", category).permutation(members)
        chosen.append(shuffled[: math.ceil(share * len(members))])
    return np.sort(np.concatenate(chosen))


def _unlabelled_draw(
    store: Store, phase: Phase, labelled: np.ndarray, seed: int
) -> Callable[[int], np.ndarray]:
    """Returns the function that gives a step's unlabelled images, an object's side by side."""
    others = np.union1d(np.setdiff1d(store.models_in("train"), labelled), store.unlabelled)
    if not len(others):
        raise UserError(
            f"{phase.name} asks for bare_pictures, but every training model is labelled; "
            "lower its labelled_share, or use more models"
        )
    name, each = f"{phase.name}, bare", phase.views_per_object
    draw = _Draw(store, phase, others, math.ceil(phase.bare_pictures / each), seed, name)

    def views_at(step: int) -> np.ndarray:
        drawn = draw.views_at(step)[:, None]
        models, rng = store.models_of(drawn), seeds.stream(seed, "more views", name, step)
        numbers = rng.integers(store.view_counts[models], size=(len(drawn), each - 1))
        views = np.hstack([drawn, store.first_views[models] + numbers])
        return views.ravel()[: phase.bare_pictures]

    return views_at


class _Draw:
    """Draws `size` views of some models at each step, as the phase's `draw` says."""

    def __init__(
        self, store: Store, phase: Phase, models: np.ndarray, size: int, seed: int, name: str
    ) -> None:
        self._store, self._draw, self._size = store, phase.draw, size
        self._seed, self._name = seed, name
        self._items = store.views_of(models) if phase.draw == "views" else models
        items = self._items
        # Readers work on neighbouring steps at once, so two epochs can be in use.
        self._shuffled = functools.lru_cache(2)(
            lambda epoch: seeds.stream(seed, "epoch", name, epoch).permutation(items)
        )
        _, category, sizes = np.unique(
            store.categories[models], return_inverse=True, return_counts=True
        )
        # A category's share grows with the root of its size: an even share would show the few
        # models of a small category far more often than the rest.
        self._thresholds = np.cumsum(1 / np.sqrt(sizes[category])) / np.sqrt(sizes).sum()

    def views_at(self, step: int) -> np.ndarray:
        if self._draw == "views":
            return self._items_at(step)
        rng = seeds.stream(self._seed, "draw", self._name, step)
        if self._draw == "categories":
            models = self._items[
                self._thresholds[:-1].searchsorted(rng.random(self._size), "right")
            ]
        else:
            models = self._items_at(step)
        return self._store.first_views[models] + rng.integers(self._store.view_counts[models])

    def _items_at(self, step: int) -> np.ndarray:
        start, stop, count = step * self._size, (step + 1) * self._size, len(self._items)
        epochs = range(start // count, (stop - 1) // count + 1)
        return np.concatenate(
            [self._shuffled(n)[max(start - n * count, 0) : stop - n * count] for n in epochs]
        )


def spread_views(store: Store, split: str, count: int, per_model: int | None = None) -> np.ndarray:
    """Returns up to `count` views of a split, of as many models as possible.

    Each model's first view comes before any second one, and the categories take turns.
    """
    models = store.models_in(split)
    categories = store.categories[models]
    rank = np.zeros(len(models), int)
    for category in set(categories):
        members = categories == category
        rank[members] = np.arange(members.sum())
    models = models[np.argsort(rank, kind="stable")[:count]]
    views = store.views_of(models)
    numbers = views - store.first_views[store.models_of(views)]
    ordered = np.argsort(numbers, kind="stable")
    if per_model is not None:
        ordered = ordered[numbers[ordered] < per_model]
    return views[ordered[:count]]
