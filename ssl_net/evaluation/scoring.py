"""Scores a model on every view of a split."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net.data.batches import Batch, plain_batches
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.evaluation import protocol
from ssl_net.evaluation.journal import Journal
from ssl_net.geometry.camera import degrees_between
from ssl_net.networks.model import Prediction, SSLNet
from ssl_net.progress import progress_bar

_FLOOR_BATCH_SIZE = 64


class Scores(NamedTuple):
    """N cases, and columns (N,) of figures about them."""

    cases: Sequence[protocol.Case]
    columns: dict[str, np.ndarray]

    @property
    def categories(self) -> np.ndarray:
        """Each case's category (N,)."""
        return np.array([case[0] for case in self.cases])


def predictions(
    model: SSLNet, store: Store, views: np.ndarray, batch_size: int, label: str, done: int = 0
) -> Iterator[tuple[Batch, Prediction]]:
    """Each batch of the views after the first `done` with the model's answer, under a bar."""
    predict: Callable[[tf.Tensor], Prediction] = tf.function(
        model, autograph=False, reduce_retracing=True
    )
    with progress_bar(label, len(views), "view", done) as bar:
        for batch in plain_batches(store, views[done:], batch_size):
            prediction = predict(batch.pictures)
            if not all(np.isfinite(part).all() for part in prediction):
                raise UserError("the model predicts values that are not finite; train it again")
            yield batch, prediction
            bar.update(len(batch.views))


def score_model(
    model: SSLNet,
    store: Store,
    split: str,
    seed: int,
    batch_size: int,
    has_pose: bool,
    journal: Journal,
) -> Scores:
    """CD, EMD and F-score of each view and, if the pose net is trained, its errors."""
    views = store.views_of(store.models_in(split))
    label = f"score {split}"
    for batch, prediction in predictions(model, store, views, batch_size, label, journal.done):
        row = _score(prediction.points.numpy(), store, batch.views.numpy(), seed)
        if has_pose:
            row["rotation_degrees"] = degrees_between(prediction.rotations, batch.rotations)
            row["translation"] = np.linalg.norm(
                prediction.translations - batch.translations, axis=1
            )
        journal.add(row)
    return Scores(store.names_of(views), journal.columns())


def score_floor(store: Store, split: str, seed: int) -> Scores:
    """What a perfect answer scores: each model's surface against another sample of it."""
    views = store.first_views[store.models_in(split)]
    rows = []
    with progress_bar("sampling floor", len(views), "model") as bar:
        for part in np.split(views, range(_FLOOR_BATCH_SIZE, len(views), _FLOOR_BATCH_SIZE)):
            rows.append(_score(store.clouds(store.models_of(part)), store, part, seed))
            bar.update(len(part))
    return Scores(store.names_of(views), protocol.join(rows))


def _score(clouds: np.ndarray, store: Store, views: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    truths = store.truths(store.models_of(views))
    return protocol.scores(*protocol.align(clouds, truths, store.names_of(views), seed))
