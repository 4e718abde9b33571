"""Compares Eq. 8's gradient in direction with a geometric projection's and the ground truth's."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from lib.projection import soft_silhouettes
from ssl_net import ops, seeds
from ssl_net.data.batches import Batch
from ssl_net.data.order import spread_views
from ssl_net.data.store import Store
from ssl_net.evaluation import protocol
from ssl_net.evaluation.methods import predictions
from ssl_net.models.paper.model import Prediction, SSLNet
from ssl_net.models.paper.pose_layer import transform

_VIEWS, _BATCH_SIZE = 400, 16

Gradients = dict[str, np.ndarray]  # (B, K) for each way in which a cloud can change.


def gradient_cosines(model: SSLNet, store: Store, split: str) -> dict[str, dict[str, float]]:
    """Returns the mean cosine between pairs of losses' gradients, for each way to change a cloud.

    The ground truth's gradient is that of the chamfer distance to the target in the labelled pose.
    """
    views = spread_views(store, split, _VIEWS)
    batches = [_gradients(model, *pair) for pair in predictions(model, store, views, _BATCH_SIZE)]
    learned, geometric, truth = (protocol.join(column) for column in zip(*batches, strict=True))
    strangers = seeds.stream("strangers").permutation(len(views))
    pairs = {
        "learned and geometric": (learned, geometric),
        "learned and another view's geometric": (
            learned,
            {way: rows[strangers] for way, rows in geometric.items()},
        ),
        "learned and the truth's": (learned, truth),
        "geometric and the truth's": (geometric, truth),
    }
    categories = store.categories[store.models_of(views)]
    return {
        name: {way: protocol.category_mean(_cosines(a[way], b[way]), categories) for way in a}
        for name, (a, b) in pairs.items()
    }


def _gradients(model: SSLNet, batch: Batch, prediction: Prediction) -> list[Gradients]:
    posed = transform(*prediction)
    truths = transform(batch.clouds, batch.rotations, batch.translations)

    def learned(points: tf.Tensor) -> tf.Tensor:
        # Where E_P^2 reads only some of the points, training lets each part take its turn.
        starts = range(0, model.sizes.points, model.sizes.encoded_points)
        features = [model.posed_encoder(tf.roll(points, -start, axis=1)) for start in starts]
        drawn = tf.stack([model.silhouette_decoder(part) for part in features])
        return tf.square(drawn - batch.silhouettes)

    def geometric(points: tf.Tensor) -> tf.Tensor:
        drawn = soft_silhouettes(points, batch.focal_lengths[0], model.sizes.picture_size)
        return tf.square(drawn - batch.silhouettes)

    def gradient_of(loss: Callable[[tf.Tensor], tf.Tensor]) -> Gradients:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(posed)
            value = loss(posed)
        return _by_way(tape.gradient(value, posed).numpy(), prediction)

    return [
        gradient_of(learned),
        gradient_of(geometric),
        gradient_of(lambda points: ops.chamfer_distance(points, truths)),
    ]


def _by_way(gradient: np.ndarray, prediction: Prediction) -> Gradients:
    """Returns the gradients for a shift, a turn, a stretch and a move of each point.

    They follow by the chain rule from the gradient (B, n, 3) with respect to the posed points.
    """
    points, rotations, _ = (part.numpy() for part in prediction)
    in_object = gradient @ rotations
    return {
        "shift": gradient.sum(axis=1),
        "turn": np.cross(points, in_object).sum(axis=1),
        "stretch": (points * in_object).sum(axis=1),
        "each point": gradient.reshape(len(gradient), -1),
    }


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / np.maximum(lengths, 1e-30)
