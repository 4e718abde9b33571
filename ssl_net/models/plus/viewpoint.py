"""The camera that a crop was seen from, and the layer that estimates it."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ssl_net.geometry import camera
from ssl_net.models.plus.crop import Crop
from ssl_net.models.plus.layers import dense

_CIRCLE = np.radians(np.arange(360, dtype=np.float32))
_PEAK_WIDTH = np.radians(10)  # The standard deviation of the window around a peak.
# Elevation, inverse_distance, the centre and the scale's logarithm, as is usual in a view.
_FIRST_GUESS = (0.45, 0.65, 0.0, -0.08, 0.75)


class Viewpoint(NamedTuple):
    """Describes an upright camera.

    It sees a point at centre + scale (x, y) / (1 + inverse_distance z).
    There x, y and z are those of R p, and the crop reaches from -1 to 1.
    """

    azimuth: tf.Tensor  # (B,)
    elevation: tf.Tensor  # (B,)
    inverse_distance: tf.Tensor  # (B,): one over the distance.
    centre: tf.Tensor  # (B, 2)
    scale: tf.Tensor  # (B,)

    def rotations(self) -> tf.Tensor:
        """Returns R (B, 3, 3)."""
        return camera.rotations_at(self.azimuth, self.elevation, keras.ops)

    def translations(self) -> tf.Tensor:
        """Returns t (B, 3)."""
        return tf.pad(1 / self.inverse_distance[:, None], [[0, 0], [2, 0]])

    def places(self, turned: tf.Tensor) -> tf.Tensor:
        """Returns where points fall in the crop (B, 2, n), given R p (B, 3, n)."""
        depths = tf.maximum(1 + self.inverse_distance[:, None, None] * turned[:, 2:], 0.1)
        return camera.pinhole(
            turned[:, :2], depths, self.scale[:, None, None], self.centre[..., None]
        )

    def carry(self, points: tf.Tensor, other: "Viewpoint") -> tf.Tensor:
        """Returns points (B, n, 3) moved so that `other` sees them as this camera does.

        That is exact if both cameras are equally far from the object for its size.
        """
        turned = tf.matmul(points, self.rotations(), transpose_b=True)
        shift = tf.pad(self.centre - other.centre, [[0, 0], [0, 1]])[:, None]
        scaled = (self.scale[:, None, None] * turned + shift) / other.scale[:, None, None]
        return scaled @ other.rotations()


def true_viewpoint(
    crop: Crop, rotations: tf.Tensor, translations: tf.Tensor, focal_lengths: tf.Tensor
) -> Viewpoint:
    """Returns a crop's ground-truth viewpoint.

    The labels R (B, 3, 3), t (B, 3) and focal lengths (B,) are those of the crop's whole view.
    """
    inverse_distance = 1 / translations[:, 2]
    return Viewpoint(
        *camera.angles_of(rotations, keras.ops),
        inverse_distance=inverse_distance,
        centre=(camera.Viewport(crop.picture_size).centre - crop.centres) / crop.half_sides,
        scale=focal_lengths * inverse_distance / crop.half_sides[:, 0],
    )


def fourier_features(angles: tf.Tensor, count: int) -> tf.Tensor:
    """Returns the cosines and sines (B, 2 count) of the first multiples of angles (B,)."""
    multiples = angles[:, None] * tf.range(1.0, count + 1)
    return tf.concat([tf.cos(multiples), tf.sin(multiples)], axis=1)


class ViewpointDistribution(NamedTuple):
    """Holds the distribution over cameras that is estimated from a picture.

    The azimuth's log-density is a Fourier series. It has no seam, and it can have a peak for each
    side from which a symmetric object looks the same.
    """

    series: tf.Tensor  # (B, 2 H).
    others: tf.Tensor  # (B, 5): as `_FIRST_GUESS`.

    def negative_log_likelihood(self, azimuth: tf.Tensor) -> tf.Tensor:
        """Returns minus the log-probability (B,) of the degree that each azimuth falls in."""
        own = tf.reduce_sum(
            self.series * fourier_features(azimuth, self.series.shape[1] // 2), axis=1
        )
        return tf.reduce_logsumexp(self._around_the_circle(), axis=1) - own

    def viewpoint(self) -> Viewpoint:
        """Returns the estimated viewpoint, whose azimuth is the mean of the highest peak."""
        odds = self._around_the_circle()
        top = tf.gather(_CIRCLE, tf.argmax(odds, axis=1))[:, None]
        weights = tf.nn.softmax(odds + tf.cos(_CIRCLE - top) / _PEAK_WIDTH**2)
        cosine, sine = tf.unstack(weights @ fourier_features(tf.constant(_CIRCLE), 1), axis=1)
        elevation, inverse_distance, across, down, log_scale = tf.unstack(self.others, axis=1)
        centre = tf.stack([across, down], axis=1)
        inverse_distance = tf.maximum(inverse_distance, 0.05)
        return Viewpoint(
            tf.atan2(sine, cosine), elevation, inverse_distance, centre, tf.exp(log_scale)
        )

    def errors(self, target: Viewpoint) -> tf.Tensor:
        """Returns the summed absolute errors (B,) of all the camera's values but the azimuth."""
        columns = [target.elevation, target.inverse_distance, *tf.unstack(target.centre, axis=1)]
        wanted = tf.stack([*columns, tf.math.log(target.scale)], axis=1)
        return tf.reduce_sum(tf.abs(self.others - wanted), axis=1)

    def _around_the_circle(self) -> tf.Tensor:
        basis = fourier_features(tf.constant(_CIRCLE), self.series.shape[1] // 2)
        return tf.matmul(self.series, basis, transpose_b=True)


class ViewpointLayer(keras.Model):
    """Maps codes (B, K) to a `ViewpointDistribution`."""

    def __init__(self, features: int, harmonics: int, name: str) -> None:
        super().__init__(name=name)
        self.hidden = dense(features, 256, "float32")
        self.series = dense(256, 2 * harmonics, "float32", gain=0.1)
        self.others = dense(256, len(_FIRST_GUESS), "float32", gain=0.1)
        self.built = True

    def call(self, code: tf.Tensor) -> ViewpointDistribution:
        hidden = tf.nn.relu(self.hidden(code))
        return ViewpointDistribution(self.series(hidden), 0.3 * self.others(hidden) + _FIRST_GUESS)
