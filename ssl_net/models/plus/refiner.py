"""Moves and splits a coarse cloud's points by what each one, and its mirror image, sees.

Coordinates are (B, 3, n) and states are (n, B, width). Laid out so, mixing across channels and
mixing across points are each one plain matrix product.
"""

import math

import keras
import numpy as np
import tensorflow as tf

from ssl_net.models.plus.coarse import COARSE_POINTS, CONTEXT_WIDTH
from ssl_net.models.plus.encoder import Encoding
from ssl_net.models.plus.feature_map import CHANNELS, FeatureMap, look_up
from ssl_net.models.plus.layers import Residual, dense
from ssl_net.models.plus.viewpoint import Viewpoint

# Each step's width, how many points it makes of each, and whether its points are mixed.
_STEPS = ((128, 1, True), (128, 2, True), (96, 2, False))
_LAST_WIDTH = 64  # The last step makes as many points of each as the cloud needs.
_MIRROR = np.array([1, 1, -1], np.float32)
_RIM = 0.008  # How far inside the outermost point another still has a say in the box.
_GEOMETRY = 13  # A point in three frames, and two offsets within cells.


class PointMixer(keras.layers.Layer):
    """Lets the coarse points' states (256, B, width) inform one another."""

    def __init__(self, width: int, precision: str) -> None:
        super().__init__(dtype=precision)
        self.gather = self.add_weight((COARSE_POINTS // 2, COARSE_POINTS), "glorot_uniform")
        self.scatter = self.add_weight((COARSE_POINTS, COARSE_POINTS // 2), "zeros")
        self.residual = Residual(width, 2 * width, precision)
        self.built = True

    def call(self, states: tf.Tensor) -> tf.Tensor:
        width = states.shape[2]
        by_point = tf.reshape(states, [COARSE_POINTS, -1])
        by_point += tf.matmul(self.scatter, tf.nn.relu(tf.matmul(self.gather, by_point)))
        states = self.residual(tf.reshape(by_point, [-1, width]))
        return tf.reshape(states, [COARSE_POINTS, -1, width])


class Step(keras.layers.Layer):
    """Updates each point's state from what it sees, and makes `children` points of it."""

    def __init__(self, inputs: int, width: int, children: int, mixes: bool, precision: str) -> None:
        super().__init__()
        self._children, self._width = children, width
        self.read = dense(inputs + 2 * CHANNELS + _GEOMETRY, width, precision)
        self.from_context = dense(CONTEXT_WIDTH, width, precision, gain=0.5)
        self.residual = Residual(width, width, precision)
        self.mixer = PointMixer(width, precision) if mixes else None
        self.moves = dense(width, 9 * children, precision, gain=0)
        self.built = True

    def call(
        self,
        points: tf.Tensor,
        states: tf.Tensor,
        features: tf.Tensor,
        context: tf.Tensor,
        viewpoint: Viewpoint,
        frames: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the new points and states.

        `frames` (B, 9, 3) turn a point into the object's, the camera's and the mirror's frame.
        """
        count = points.shape[2]
        framed = frames @ tf.stop_gradient(points)
        _, *turned = tf.split(framed, 3, axis=1)
        seen, offsets = zip(*(look_up(features, viewpoint.places(t)) for t in turned), strict=True)
        geometry = tf.transpose(tf.concat([5 * framed, *offsets], axis=1), [2, 0, 1])
        inputs = tf.concat([states, *seen, tf.cast(geometry, states.dtype)], axis=2)

        states = self.read(tf.reshape(inputs, [-1, inputs.shape[2]]))
        states = tf.reshape(states, [count, -1, self._width]) + self.from_context(context)
        states = self.residual(tf.reshape(states, [-1, self._width]))
        states = tf.reshape(states, [count, -1, self._width])
        if self.mixer:
            states = self.mixer(states)

        # A move in each frame, so that what is seen on the left simply pushes to the left.
        moves = tf.cast(self.moves(tf.reshape(states, [-1, self._width])), tf.float32)
        moves = tf.transpose(tf.reshape(moves, [count, -1, self._children, 9]), [1, 3, 2, 0])
        moves = tf.matmul(frames, tf.reshape(moves, [-1, 9, self._children * count]), True)
        # Twins must start apart, or they would learn alike.
        apart = np.repeat(np.linspace(-1, 1, self._children + 2)[1:-1], count).astype(np.float32)
        points = tf.concat([points] * self._children, axis=2) + 0.01 * (moves + apart)
        return points, tf.concat([states] * self._children, axis=0)


class Refiner(keras.Model):
    """Gives the cloud (B, 3, n) after each step. Every prefix of 256 k points covers the shape."""

    def __init__(self, looks: bool, points: int, precision: str, name: str) -> None:
        super().__init__(name=name)
        self._looks, self._points = looks, points
        parents = COARSE_POINTS * math.prod(children for _, children, _ in _STEPS)
        steps = (*_STEPS, (_LAST_WIDTH, math.ceil(points / parents), False))
        widths = [steps[0][0] // 4, *(width for width, _, _ in steps)]
        self.feature_map = FeatureMap(precision)
        first = keras.initializers.RandomNormal(stddev=0.5)
        self.identities = self.add_weight((COARSE_POINTS, 1, widths[0]), first)
        self.steps = [
            Step(inputs, *step, precision) for inputs, step in zip(widths, steps, strict=False)
        ]
        self.built = True

    def call(
        self, points: tf.Tensor, context: tf.Tensor, encoding: Encoding, viewpoint: Viewpoint
    ) -> list[tf.Tensor]:
        features = self.feature_map(encoding)
        if not self._looks:
            features = 0 * features
        rotations = viewpoint.rotations()
        unturned = tf.eye(3, batch_shape=tf.shape(rotations)[:1])
        frames = tf.concat([unturned, rotations, rotations * _MIRROR], axis=1)
        states = tf.tile(tf.cast(self.identities, features.dtype), [1, tf.shape(points)[0], 1])
        clouds = []
        for step in self.steps:
            points, states = step.call(points, states, features, context, viewpoint, frames)
            clouds.append(points)
        return [*clouds[:-1], _trimmed(points[..., : self._points])]


def _trimmed(points: tf.Tensor) -> tf.Tensor:
    """Returns points (B, 3, n) pressed into the box that their outermost few agree on.

    That flattens tops and sides, and keeps one stray point from setting the cloud's size.
    """
    low, high = (
        tf.reduce_sum(points * tf.nn.softmax(points * (side / _RIM)), axis=2, keepdims=True)
        for side in (-1, 1)
    )
    return tf.minimum(tf.maximum(points, low), high)
