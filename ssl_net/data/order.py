"""Which views a phase trains on at each step, and which it is validated on."""

import math

import numpy as np

from ssl_net import seeds
from ssl_net.data.store import Store
from ssl_net.settings import Phase


class TrainingOrder:
    """The views of each batch, as a pure function of the seed, the phase and the step."""

    def __init__(self, store: Store, phase: Phase, seed: int) -> None:
        self._store, self._phase, self._seed = store, phase, seed
        self._models = store.models_in("train")
        self._items = store.views_of(self._models) if phase.draw == "views" else self._models
        self._shuffled = (-1, self._items)
        _, category, sizes = np.unique(
            store.categories[self._models], return_inverse=True, return_counts=True
        )
        # A category's share grows with the root of its size: an even share would show the few
        # models of a small category far more often than the rest.
        self._odds = 1 / (np.sqrt(sizes).sum() * np.sqrt(sizes[category]))
        self.steps = phase.steps or math.ceil(phase.epochs * len(self._items) / phase.batch_size)

    def views_at(self, step: int) -> np.ndarray:
        """(batch size,). Epochs follow one another with no short batch between them."""
        size = self._phase.batch_size
        rng = seeds.stream(self._seed, "draw", self._phase.name, step)
        if self._phase.draw == "categories":
            items = rng.choice(self._models, size, p=self._odds)
        else:
            positions = range(step * size, (step + 1) * size)
            items = np.array([self._item_at(position) for position in positions])
        if self._phase.draw == "views":
            return items
        return self._store.first_views[items] + rng.integers(self._store.view_counts[items])

    def _item_at(self, position: int) -> int:
        epoch, place = divmod(position, len(self._items))
        shuffled_for, items = self._shuffled
        if shuffled_for != epoch:
            items = seeds.stream(self._seed, "epoch", self._phase.name, epoch).permutation(
                self._items
            )
            self._shuffled = (epoch, items)
        return items[place]


def spread_views(store: Store, split: str, count: int, per_model: int | None = None) -> np.ndarray:
    """Up to `count` views of a split, of as many models as possible.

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
