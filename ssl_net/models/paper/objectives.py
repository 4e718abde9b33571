"""What each phase computes from a batch. `Phase.objective` names one of these.

`training` goes only to the networks that learn, so a frozen network's batch norm stays as it is.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

from ssl_net.data.batches import Batch
from ssl_net.models.outcome import Outcome
from ssl_net.models.paper import losses
from ssl_net.models.paper.model import Prediction, SSLNet
from ssl_net.models.paper.pose_layer import move
from ssl_net.models.plus.objectives import pose_and_clouds
from ssl_net.settings import Phase


class Objective(NamedTuple):
    """A phase's computation, and the validation figure whose lowest value picks its checkpoint."""

    compute: Callable[[Any, Phase, Batch, bool], Outcome]
    criterion: str
    has_pictures: bool = True


def _point_autoencoder(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    features = model.point_encoder(batch.clouds, training=training)
    points = model.point_decoder(features, training=training)
    chamfer = _chamfer(phase, batch, points)
    return Outcome(chamfer, {"chamfer": chamfer}, points)


def _image_to_features(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    targets = model.point_encoder(batch.clouds, training=False)
    features = model.image_encoder(batch.pictures, training=training)
    difference = tf.where(batch.has_cloud, losses.feature_loss(targets, features), 0.0)
    points = model.point_decoder(features, training=False)
    return Outcome(difference, {"point_features": difference}, points)


def _silhouette_autoencoder(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    features = model.silhouette_encoder(batch.silhouettes, training=training)
    silhouettes = model.silhouette_decoder(features)
    error = losses.silhouette_loss(batch.silhouettes, silhouettes)
    return Outcome(error, {"silhouette": error}, silhouettes=silhouettes)


def _cloud_to_silhouette(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Eq. 6, with the labelled pose: the pose net learns only in stage 3."""
    points = model(batch.pictures, training=False).points
    posed = move(_rolled(points, batch), batch.rotations, batch.translations)
    features = model.posed_encoder(posed, training=training)
    silhouettes = model.silhouette_decoder(features)
    targets = model.silhouette_encoder(batch.silhouettes, training=False)
    terms = {
        "silhouette_features": losses.feature_loss(targets, features),
        "silhouette": losses.silhouette_loss(batch.silhouettes, silhouettes),
    }
    loss = phase.feature_weight * terms["silhouette_features"] + terms["silhouette"]
    return Outcome(loss, terms, points, silhouettes)


def _pose(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    prediction = model(batch.pictures, training=False)
    terms = _pose_terms(batch, prediction)
    return Outcome(terms["rotation"] + terms["translation"], terms, pose=prediction[1:])


def _joint(
    model: SSLNet,
    phase: Phase,
    batch: Batch,
    training: bool,
    has_silhouette: bool = True,
    has_pose_net: bool = True,
) -> Outcome:
    """Eq. 1, Eq. 8 and the pose loss. Without the pose net, Eq. 8 takes the labelled pose."""
    prediction = model(batch.pictures, training=training)
    terms = {"chamfer": _chamfer(phase, batch, prediction.points)}
    loss, silhouettes = terms["chamfer"], None
    if has_silhouette:
        pose = prediction[1:] if has_pose_net else (batch.rotations, batch.translations)
        silhouettes = model.recover_silhouettes(
            Prediction(_rolled(prediction.points, batch), *pose)
        )
        terms["silhouette"] = losses.silhouette_loss(batch.silhouettes, silhouettes)
        loss += phase.silhouette_weight * terms["silhouette"]
    if not has_pose_net:
        return Outcome(loss, terms, prediction.points, silhouettes)
    terms |= _pose_terms(batch, prediction)
    loss += phase.pose_weight * (terms["rotation"] + terms["translation"])
    return Outcome(loss, terms, prediction.points, silhouettes, prediction[1:])


def _rolled(points: tf.Tensor, batch: Batch) -> tf.Tensor:
    """The same clouds (B, n, 3), each starting at another point.

    Where E_P^2 reads only the first points, Eq. 8 would otherwise pull those off the surface.
    """
    count = points.shape[1]
    order = (tf.cast(batch.first_points, tf.int32)[:, None] + tf.range(count)) % count
    return tf.gather(points, order, batch_dims=1)


def _chamfer(phase: Phase, batch: Batch, points: tf.Tensor) -> tf.Tensor:
    chamfer = losses.chamfer_loss(batch.clouds, points, phase.squared_chamfer)
    return tf.where(batch.has_cloud, chamfer, 0.0)


def _pose_terms(batch: Batch, prediction: Prediction) -> dict[str, tf.Tensor]:
    errors = {
        "rotation": losses.pose_loss(batch.rotations, prediction.rotations),
        "translation": losses.pose_loss(batch.translations, prediction.translations),
    }
    return {name: tf.where(batch.has_cloud, error, 0.0) for name, error in errors.items()}


OBJECTIVES = {
    "point_autoencoder": Objective(_point_autoencoder, "cd", has_pictures=False),
    "image_to_features": Objective(_image_to_features, "cd"),
    "silhouette_autoencoder": Objective(_silhouette_autoencoder, "silhouette"),
    "cloud_to_silhouette": Objective(_cloud_to_silhouette, "silhouette"),
    "pose": Objective(_pose, "loss"),
    "joint": Objective(_joint, "cd"),
    "chamfer_and_silhouette": Objective(partial(_joint, has_pose_net=False), "cd"),
    "chamfer_and_pose": Objective(partial(_joint, has_silhouette=False), "cd"),
    "chamfer": Objective(partial(_joint, has_silhouette=False, has_pose_net=False), "cd"),
    "pose_and_coarse_cloud": Objective(partial(pose_and_clouds, refines=False), "cd"),
    "pose_and_clouds": Objective(pose_and_clouds, "cd"),
}
