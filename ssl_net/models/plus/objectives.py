"""Defines what the `plus` model's phases compute from a batch."""

from functools import partial

import tensorflow as tf

from ssl_net import ops
from ssl_net.data.batches import Batch
from ssl_net.models.base import Objective, Outcome
from ssl_net.models.paper.losses import chamfer_loss
from ssl_net.models.plus.crop import crop_to_object
from ssl_net.models.plus.model import PlusNet, box_corners
from ssl_net.models.plus.viewpoint import Viewpoint, true_viewpoint
from ssl_net.settings import Phase

# These weights are relative to the last cloud's chamfer distance.
_COARSE_WEIGHT, _BOX_WEIGHT = 0.15, 0.3
_CAMERA_WEIGHT = 4.0  # Relative to the azimuth's negative log-likelihood.
# A rough matching of a few points, since an exact one of all would slow every step.
_MATCHED_POINTS, _MATCHING_TOLERANCE = 512, 0.1
# In the camera's frame, one example in so many still takes the labelled camera, to learn fronts.
_LABELLED_EVERY = 4


def pose_and_clouds(
    model: PlusNet,
    phase: Phase,
    batch: Batch,
    training: bool,
    refines: bool = True,
    in_camera_frame: bool = False,
) -> Outcome:
    """Computes the pose's likelihood, each cloud's chamfer distance, and the last's box and EMD.

    In training the clouds are made from the labelled camera, since an estimate's errors would blur
    them. `in_camera_frame` takes the estimate, and moves the target to where that camera sees it.
    A wrong guess of the front then costs nothing, and the clouds learn to mend the other errors.
    """
    crop = crop_to_object(batch.cutouts)
    target = true_viewpoint(crop, batch.rotations, batch.translations, batch.focal_lengths)
    encoding = model.image_encoder(crop.pictures)
    distribution = model.pose_layer(encoding.code)
    if not training:
        viewpoint = distribution.viewpoint()
    elif in_camera_frame:
        is_labelled = batch.first_points % _LABELLED_EVERY == 0
        viewpoint = _either(is_labelled, target, distribution.viewpoint())
    else:
        viewpoint = target
    *coarse, points = model.clouds(encoding, viewpoint, refines)

    # The target clouds are in farthest-point order, so each prefix covers the shape.
    clouds = target.carry(batch.clouds, viewpoint) if in_camera_frame else batch.clouds

    def chamfer(cloud: tf.Tensor) -> tf.Tensor:
        return chamfer_loss(clouds[:, : cloud.shape[1]], cloud, phase.squared_chamfer)

    terms = {
        "azimuth": distribution.negative_log_likelihood(target.azimuth),
        "camera": distribution.errors(target),
        "chamfer": chamfer(points),
        "box": tf.reduce_mean(tf.abs(box_corners(points) - box_corners(clouds)), axis=[1, 2]),
    }
    loss = (
        terms["chamfer"] + _BOX_WEIGHT * terms["box"] + _COARSE_WEIGHT * sum(map(chamfer, coarse))
    )
    loss += phase.pose_weight * (terms["azimuth"] + _CAMERA_WEIGHT * terms["camera"])
    if phase.emd_weight:
        matched = points[:, :_MATCHED_POINTS]
        terms["emd"] = ops.earth_movers_distance(
            clouds[:, : matched.shape[1]], matched, tolerance=_MATCHING_TOLERANCE
        )
        loss += phase.emd_weight * terms["emd"]
    if in_camera_frame:
        points = viewpoint.carry(points, target)
    # Validation scores whole clouds, so the coarse one is repeated.
    points = tf.tile(points, [1, batch.clouds.shape[1] // points.shape[1], 1])
    return Outcome(loss, terms, points, pose=(viewpoint.rotations(), viewpoint.translations()))


def _either(is_first: tf.Tensor, first: Viewpoint, second: Viewpoint) -> Viewpoint:
    """Returns each example's first or second camera, through which no gradient passes."""
    chosen = (
        tf.where(is_first if one.shape.rank == 1 else is_first[:, None], one, other)
        for one, other in zip(first, second, strict=True)
    )
    return Viewpoint(*map(tf.stop_gradient, chosen))


_POSED = partial(Objective, needs_cameras=True, ignores=("projection_weight", "bare_pictures"))

OBJECTIVES = {
    "pose_and_coarse_cloud": _POSED(partial(pose_and_clouds, refines=False)),
    "pose_and_clouds": _POSED(pose_and_clouds),
    "pose_and_seen_clouds": _POSED(partial(pose_and_clouds, in_camera_frame=True)),
}
