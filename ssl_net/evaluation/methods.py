"""The things that can be evaluated, each of which gives a cloud for a view of a data set."""

import abc
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net.data.batches import Batch, plain_batches
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.models.base import Prediction, Reconstructor
from ssl_net.runs.chain import Chain
from ssl_net.settings import STAGES

# The model always sees this many pictures. Its rounding depends on their number and on a picture's
# place among them, and ICP can turn a change in the last bit into another alignment.
_PREDICTED_TOGETHER = 8


class Answer(NamedTuple):
    """A cloud (n, 3) in the project's frame for each of the views (B,), and perhaps R and t."""

    views: np.ndarray
    clouds: Sequence[np.ndarray] | np.ndarray
    pose: tuple[np.ndarray, np.ndarray] | None = None


class CloudSource(abc.ABC):
    """Provides clouds for the views of one data set."""

    store: Store
    description: str  # Names the method above its results.
    identity: object  # All that its clouds depend on, apart from the data.
    why_no_pose: str | None = "the method gives none"

    def views_in(self, split: str) -> np.ndarray:
        """Returns the views of the split that it has a cloud for, in order."""
        return self.store.views_of(self.store.models_in(split))

    @abc.abstractmethod
    def answers(self, views: np.ndarray, batch_size: int) -> Iterator[Answer]:
        """Yields the clouds a batch at a time, in the order of the views."""

    def clouds_for(self, views: np.ndarray) -> list[np.ndarray]:
        """Returns the clouds of a few views, computed as one batch."""
        return [cloud for answer in self.answers(views, len(views)) for cloud in answer.clouds]


class TrainedModel(CloudSource):
    """Predicts clouds, and poses if they were learned, with a run's weights."""

    def __init__(self, chain: Chain, store: Store) -> None:
        self.store, self._model = store, chain.model
        self.description = chain.describe()
        self.identity = [chain.run.start, [record.best_weights for record in chain.records]]
        if not store.has_cameras:
            self.why_no_pose = "the data set has no cameras"
        elif chain.has_trained("pose_layer"):
            self.why_no_pose = None
        elif "pose" in chain.run.phases:
            self.why_no_pose = f"the pose net learns in stage {STAGES[-1]}"

    def answers(self, views: np.ndarray, batch_size: int) -> Iterator[Answer]:
        for batch, prediction in predictions(self._model, self.store, views, batch_size):
            points, *pose = (part.numpy() for part in prediction)
            yield Answer(batch.views.numpy(), points, None if self.why_no_pose else tuple(pose))


class TrueSurface(CloudSource):
    """Gives a perfect prediction, which is another sample of each model's own surface."""

    description = identity = "none; the true surface, sampled again"

    def __init__(self, store: Store) -> None:
        self.store = store

    def answers(self, views: np.ndarray, batch_size: int) -> Iterator[Answer]:
        for part in in_batches(views, batch_size):
            yield Answer(part, self.store.clouds(self.store.models_of(part)))


def predictions(
    model: Reconstructor, store: Store, views: np.ndarray, batch_size: int
) -> Iterator[tuple[Batch, Prediction]]:
    """Yields each batch of the views with the model's prediction for it."""
    store.require_picture_size(model.sizes.picture_size)
    predict: Callable[[tf.Tensor], Prediction] = tf.function(model, autograph=False)
    for batch in plain_batches(store, views, batch_size):
        rows = _rows_of(batch.views.numpy())
        count = int(rows.max()) // _PREDICTED_TOGETHER + 1
        shape = [count * _PREDICTED_TOGETHER, *batch.cutouts.shape[1:]]
        groups = map(predict, tf.split(tf.scatter_nd(rows[:, None], batch.cutouts, shape), count))
        parts = (tf.concat(part, axis=0) for part in zip(*groups, strict=True))
        prediction = Prediction(*(tf.gather(part, rows) for part in parts))
        if not all(np.isfinite(part).all() for part in prediction):
            raise UserError("the model predicts values that are not finite; train it again")
        yield batch, prediction


def _rows_of(views: np.ndarray) -> np.ndarray:
    """Returns each view's row (B,) among groups, such that it always has one place in its group."""
    places = (views % _PREDICTED_TOGETHER).astype(np.int32)
    earlier = np.tril(places[:, None] == places, -1).sum(axis=1, dtype=np.int32)
    return earlier * _PREDICTED_TOGETHER + places


def in_batches(items: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Yields consecutive parts of at most `size` items."""
    return (items[start : start + size] for start in range(0, len(items), size))
