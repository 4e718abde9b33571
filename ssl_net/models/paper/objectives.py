"""Defines what each of SSL-Net's phases computes from a batch. `Phase.objective` names one.

`training` goes only to the networks that learn, so a frozen network's batch norm stays as it is.
"""

from functools import partial

import tensorflow as tf

from ssl_net import ops
from ssl_net.data.batches import Batch
from ssl_net.models.base import Objective, Outcome, Prediction
from ssl_net.models.paper import losses
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.pose_layer import transform
from ssl_net.models.paper.projection import projection_loss
from ssl_net.settings import Phase

_MATCHED_POINTS = 256


def point_autoencoder(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Stage 1 first teaches E_P^1 and D_P to reproduce a cloud, by Eq. 1."""
    latents = model.point_encoder(batch.clouds, training=training)
    points = model.point_decoder(latents, training=training)
    chamfer = _chamfer(phase, batch, points)
    return Outcome(chamfer, {"chamfer": chamfer}, points)


def image_to_features(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Stage 1 then teaches E_I^2 to give a picture its cloud's latent vector, by Eq. 2."""
    targets = model.point_encoder(batch.clouds, training=False)
    latents = model.image_encoder(batch.pictures, training=training)
    difference = tf.where(batch.has_cloud, losses.latent_loss(targets, latents), 0.0)
    points = model.point_decoder(latents, training=False)
    return Outcome(difference, {"point_features": difference}, points)


def silhouette_autoencoder(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Stage 2 first teaches E_I^1 and D_I to reproduce a silhouette, by Eq. 3."""
    latents = model.silhouette_encoder(batch.silhouettes, training=training)
    silhouettes = model.silhouette_decoder(latents)
    error = losses.silhouette_loss(batch.silhouettes, silhouettes)
    return Outcome(error, {"silhouette": error}, silhouettes=silhouettes)


def cloud_to_silhouette(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Stage 2 then teaches E_P^2 to render a posed cloud, by Eq. 6.

    It takes the labelled pose, since the pose net learns only in stage 3.
    """
    points = model(batch.pictures, training=False).points
    posed = transform(_rolled(points, batch), batch.rotations, batch.translations)
    latents = model.posed_encoder(posed, training=training)
    silhouettes = model.silhouette_decoder(latents)
    targets = model.silhouette_encoder(batch.silhouettes, training=False)
    latent = losses.latent_loss(targets, latents)
    silhouette = losses.silhouette_loss(batch.silhouettes, silhouettes)
    loss = losses.renderer_loss(latent, silhouette, phase.feature_weight)
    terms = {"silhouette_features": latent, "silhouette": silhouette}
    return Outcome(loss, terms, points, silhouettes)


def pose(model: SSLNet, phase: Phase, batch: Batch, training: bool) -> Outcome:
    """Stage 3 first teaches the pose layer the picture's camera."""
    prediction = model(batch.pictures, training=False)
    terms = _pose_terms(batch, prediction)
    return Outcome(terms["rotation"] + terms["translation"], terms, pose=prediction[1:])


def joint(
    model: SSLNet,
    phase: Phase,
    batch: Batch,
    training: bool,
    has_silhouette: bool = True,
    has_pose_net: bool = True,
) -> Outcome:
    """Stage 3 then adds up Eq. 1, Eq. 8 and the pose loss.

    Without the pose net, Eq. 8 takes the labelled pose. The terms for EMD and for a geometric
    projection are ours, and only variants give them a weight.
    """
    prediction = model(batch.pictures, training=training)
    camera = prediction[1:] if has_pose_net else (batch.rotations, batch.translations)
    rolled = Prediction(_rolled(prediction.points, batch), *camera)
    terms = {"chamfer": _chamfer(phase, batch, prediction.points)}
    loss, silhouettes = terms["chamfer"], None
    if phase.emd_weight:
        terms["emd"] = _matching(batch, rolled.points)
        loss += phase.emd_weight * terms["emd"]
    if phase.projection_weight:
        misfit = projection_loss(rolled, batch, phase.views_per_object)
        terms["projection"] = tf.where(batch.has_cloud, 0.0, misfit)
        loss += phase.projection_weight * terms["projection"]
    if has_silhouette:
        silhouettes = model.recover_silhouettes(rolled)
        terms["silhouette"] = losses.silhouette_loss(batch.silhouettes, silhouettes)  # Eq. 8
        loss += phase.silhouette_weight * terms["silhouette"]
    if not has_pose_net:
        return Outcome(loss, terms, prediction.points, silhouettes)
    terms |= _pose_terms(batch, prediction)
    loss += phase.pose_weight * (terms["rotation"] + terms["translation"])
    return Outcome(loss, terms, prediction.points, silhouettes, prediction[1:])


def _rolled(points: tf.Tensor, batch: Batch) -> tf.Tensor:
    """Returns the same clouds (B, n, 3), each starting at another point.

    A loss that reads only the first points would otherwise pull those off the surface.
    """
    count = points.shape[1]
    order = (tf.cast(batch.first_points, tf.int32)[:, None] + tf.range(count)) % count
    return tf.gather(points, order, batch_dims=1)


def _chamfer(phase: Phase, batch: Batch, points: tf.Tensor) -> tf.Tensor:
    chamfer = losses.chamfer_loss(batch.clouds, points, phase.squared_chamfer)
    return tf.where(batch.has_cloud, chamfer, 0.0)


def _matching(batch: Batch, points: tf.Tensor) -> tf.Tensor:
    # The target is in farthest-point order, so its first points cover the shape.
    cost = ops.approx_match_cost(points[:, :_MATCHED_POINTS], batch.clouds[:, :_MATCHED_POINTS])
    return tf.where(batch.has_cloud, cost, 0.0)


def _pose_terms(batch: Batch, prediction: Prediction) -> dict[str, tf.Tensor]:
    errors = {
        "rotation": losses.pose_loss(batch.rotations, prediction.rotations),
        "translation": losses.pose_loss(batch.translations, prediction.translations),
    }
    return {name: tf.where(batch.has_cloud, error, 0.0) for name, error in errors.items()}


# Unlabelled images need a predicted pose.
_LABELLED = partial(Objective, ignores=("projection_weight", "bare_pictures"))
_PLAIN = partial(Objective, ignores=("emd_weight", "projection_weight", "bare_pictures"))

OBJECTIVES = {
    "point_autoencoder": _PLAIN(point_autoencoder, has_pictures=False),
    "image_to_features": _PLAIN(image_to_features),
    "silhouette_autoencoder": _PLAIN(silhouette_autoencoder, "silhouette"),
    "cloud_to_silhouette": _PLAIN(
        cloud_to_silhouette, "silhouette", needs_cameras=True, needs_one_lens=True
    ),
    "pose": _PLAIN(pose, "loss", needs_cameras=True),
    "joint": Objective(joint, needs_cameras=True),
    "chamfer_and_silhouette": _LABELLED(partial(joint, has_pose_net=False), needs_cameras=True),
    "chamfer_and_pose": Objective(partial(joint, has_silhouette=False), needs_cameras=True),
    "chamfer": _LABELLED(partial(joint, has_silhouette=False, has_pose_net=False)),
}
