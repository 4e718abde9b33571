"""Scores the silhouette branch beside controls, which show whether it does its job."""

import numpy as np
import tensorflow as tf

from ssl_net import seeds
from ssl_net.data.batches import plain_batches
from ssl_net.data.order import spread_views
from ssl_net.data.store import Store
from ssl_net.evaluation import protocol
from ssl_net.evaluation.methods import predictions
from ssl_net.geometry.silhouettes import iou, project_silhouettes
from ssl_net.models.paper.model import Prediction, SSLNet
from ssl_net.progress import progress_bar

_BATCH_SIZE = 32
_VIEWS_IN_MEAN = 2048


def silhouette_overlaps(model: SSLNet, store: Store, split: str, seed: int = 0) -> dict[str, float]:
    """Returns several guesses' IoU with the target silhouettes, as a mean of the categories."""
    views = store.views_of(store.models_in(split))
    strangers = dict(zip(views, seeds.stream(seed, "shuffle").permutation(views), strict=True))
    training = plain_batches(store, spread_views(store, "train", _VIEWS_IN_MEAN), _BATCH_SIZE)
    mean = np.concatenate([batch.silhouettes for batch in training]).mean(axis=0, keepdims=True)
    recover = tf.function(model.recover_silhouettes, autograph=False, reduce_retracing=True)

    rows = []
    bar = progress_bar("silhouettes", len(views), "view")
    for batch, prediction in predictions(model, store, views, _BATCH_SIZE):
        shuffled = store.poses(np.array([strangers[view] for view in batch.views.numpy()]))
        labelled = (batch.rotations, batch.translations)
        scenes = map(np.asarray, (*prediction, batch.focal_lengths))
        guesses = {
            "recovered, predicted pose": recover(prediction),
            "recovered, labelled pose": recover(Prediction(prediction.points, *labelled)),
            "recovered, shuffled poses": recover(Prediction(prediction.points, *shuffled)),
            "mean training silhouette": mean,
            "projected, predicted pose": project_silhouettes(*scenes, size=store.picture_size),
        }
        rows.append({name: iou(guess, batch.silhouettes) for name, guess in guesses.items()})
        bar.update(len(batch.views))
    bar.close()
    categories = store.categories[store.models_of(views)]
    columns = protocol.join(rows)
    return {name: protocol.category_mean(values, categories) for name, values in columns.items()}
