"""Which views a phase trains on at each step, and which it is validated on."""

import math

import numpy as np

from ssl_net import seeds
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.settings import Phase


class TrainingOrder:
    """The views of each batch, as a pure function of the seed, the phase and the step."""

    def __init__(self, store: Store, phase: Phase, seed: int) -> None:
        labelled = labelled_models(store, phase.labelled_share, seed)
        size = phase.batch_size - phase.bare_pictures
        self._draws = [_Draw(store, phase, labelled, size, seed, phase.name)]
        if phase.bare_pictures:
            others = np.setdiff1d(store.models_in("train"), labelled)
            if not len(others):
                raise UserError(
                    f"{phase.name} asks for bare_pictures, but every training model is labelled; "
                    "lower its labelled_share, or use more models"
                )
            name = f"{phase.name}, bare"
            self._draws.append(_Draw(store, phase, others, phase.bare_pictures, seed, name))
        self.is_labelled = np.arange(phase.batch_size) < size
        # Over all models, so that fewer labels do not also mean fewer steps.
        models = store.models_in("train")
        epoch = store.view_counts[models].sum() if phase.draw == "views" else len(models)
        self.steps = phase.steps or math.ceil(phase.epochs * int(epoch) / size)

    def views_at(self, step: int) -> np.ndarray:
        """(batch size,). Epochs follow one another with no short batch between them."""
        return np.concatenate([draw.views_at(step) for draw in self._draws])


def labelled_models(store: Store, share: float, seed: int) -> np.ndarray:
    """A random share of each category's training models, rounded up, in order."""
    models = store.models_in("train")
    chosen = []
    for category in np.unique(store.categories[models]):
        members = models[store.categories[models] == category]
        shuffled = seeds.stream(seed, "labelled", category).permutation(members)
        chosen.append(shuffled[: math.ceil(share * len(members))])
    return np.sort(np.concatenate(chosen))


class _Draw:
    """`size` views of some models at each step, in the way that the phase draws."""

    def __init__(
        self, store: Store, phase: Phase, models: np.ndarray, size: int, seed: int, name: str
    ) -> None:
        self._store, self._draw, self._size = store, phase.draw, size
        self._seed, self._name = seed, name
        self._items = store.views_of(models) if phase.draw == "views" else models
        self._shuffled = (-1, self._items)
        _, category, sizes = np.unique(
            store.categories[models], return_inverse=True, return_counts=True
        )
        # A category's share grows with the root of its size: an even share would show the few
        # models of a small category far more often than the rest.
        self._odds = 1 / (np.sqrt(sizes).sum() * np.sqrt(sizes[category]))

    def views_at(self, step: int) -> np.ndarray:
        rng = seeds.stream(self._seed, "draw", self._name, step)
        if self._draw == "categories":
            items = rng.choice(self._items, self._size, p=self._odds)
        else:
            positions = range(step * self._size, (step + 1) * self._size)
            items = np.array([self._item_at(position) for position in positions])
        if self._draw == "views":
            return items
        return self._store.first_views[items] + rng.integers(self._store.view_counts[items])

    def _item_at(self, position: int) -> int:
        epoch, place = divmod(position, len(self._items))
        shuffled_for, items = self._shuffled
        if shuffled_for != epoch:
            items = seeds.stream(self._seed, "epoch", self._name, epoch).permutation(self._items)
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
