"""A geometric silhouette loss, which is not the paper's. It learns from unlabelled images."""

import tensorflow as tf

from ssl_net import ops
from ssl_net.data.batches import Batch
from ssl_net.geometry import camera
from ssl_net.models.base import Prediction
from ssl_net.models.paper.pose_layer import transform

_PROJECTED_POINTS, _SAMPLED_PIXELS = 512, 256
# A pixel this near to a point counts as covered, as a share of the picture's side.
_REACH = 1 / 64
_NEAREST_DEPTH, _USUAL_MISFIT = 0.1, 0.01


def projection_loss(prediction: Prediction, batch: Batch, views: int) -> tf.Tensor:
    """Projects each cloud into `views` pictures of its object, and returns the mean misfit (B,).

    Each picture's camera is the one that was predicted from it. The other pictures show the depth
    that a cloud's own picture hides.
    """
    points, silhouettes = prediction.points[:, :_PROJECTED_POINTS], batch.silhouettes[..., 0]
    pictures = (*prediction[1:], batch.focal_lengths, silhouettes, _sampled_pixels(silhouettes))
    following, misfits = _next_of_same_object(batch.objects), []
    for _ in range(views):
        misfits.append(_misfit(points, *pictures))
        pictures = tuple(tf.gather(part, following) for part in pictures)
    # A large misfit is more often a wrong camera than a wrong cloud, so it pulls less.
    return _USUAL_MISFIT * tf.reduce_mean(tf.math.log1p(tf.stack(misfits) / _USUAL_MISFIT), axis=0)


def _next_of_same_object(objects: tf.Tensor) -> tf.Tensor:
    """Returns the next example (B,) that shows each one's object. A lone example is its own."""
    count = tf.shape(objects)[0]
    steps_ahead = (tf.range(count) - tf.range(count)[:, None] - 1) % count
    return tf.argmin(tf.where(objects[:, None] == objects, steps_ahead, count), 1, tf.int32)


def _sampled_pixels(silhouettes: tf.Tensor) -> tf.Tensor:
    """Returns the centres (B, m, 2) of pixels that are spread over silhouettes (B, S, S)."""
    size = silhouettes.shape[1]
    counted = tf.cumsum(tf.reshape(silhouettes, [-1, size * size]), axis=1)
    ranks = counted[:, -1:] * tf.range(0.5, _SAMPLED_PIXELS) / _SAMPLED_PIXELS
    pixels = tf.searchsorted(counted, ranks)
    return tf.cast(tf.stack([pixels % size, pixels // size], axis=2), tf.float32) + 0.5


def _misfit(
    points: tf.Tensor,
    rotations: tf.Tensor,
    translations: tf.Tensor,
    focal_lengths: tf.Tensor,
    silhouettes: tf.Tensor,
    pixels: tf.Tensor,
) -> tf.Tensor:
    """Returns a chamfer distance (B,) in the picture's plane, in the object's units.

    Only points beside the silhouette count, and pixels that no point is near. Unlike a drawing's
    error, it pulls on a point however far that has strayed.
    """
    size, posed = silhouettes.shape[1], transform(points, rotations, translations)
    depths = tf.maximum(posed[..., 2:], _NEAREST_DEPTH)
    lenses, centre = focal_lengths[:, None, None], camera.Viewport(size).centre
    places = camera.pinhole(posed[..., :2], depths, lenses, centre)
    # An object may go on beyond the edge of the picture that it touches.
    cells = tf.clip_by_value(tf.cast(places, tf.int32), 0, size - 1)
    is_beside = 1 - tf.gather_nd(silhouettes, cells[..., ::-1], batch_dims=1)

    flat = (tf.pad(plane, [[0, 0], [0, 0], [0, 1]]) for plane in (places, pixels))
    to_pixel, _, to_point, _ = ops.nearest_neighbors(*flat, squared=False)
    strayed = tf.reduce_mean(is_beside * tf.nn.relu(to_pixel - 0.5), axis=1)
    uncovered = tf.reduce_mean(tf.nn.relu(to_point - _REACH * size), axis=1)
    is_shown = tf.reduce_max(silhouettes, axis=[1, 2])
    return is_shown * (strayed + uncovered) * camera.USUAL_DISTANCE / focal_lengths
