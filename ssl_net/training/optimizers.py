"""The optimizers and their schedule."""

from typing import TypeAlias

import keras
import tensorflow as tf

from ssl_net.settings import Phase

Rate: TypeAlias = float | keras.optimizers.schedules.CosineDecay

_WARM_UP_SHARE = 0.04
_MOMENTUM, _DECAY, _NARROWEST_MATRIX = 0.95, 0.05, 32
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.7750, 2.0315), 4


class FusedAdam(keras.optimizers.Adam):
    """Runs Keras' Adam with each variable's update in one kernel instead of a dozen."""

    def averages_of(self, variable: tf.Variable | keras.Variable) -> dict[str, keras.Variable]:
        """Returns a weight's two running averages. This is the only use of Keras' private API."""
        index = self._get_variable_index(variable)
        return {"momentum": self._momentums[index], "velocity": self._velocities[index]}

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, rate: tf.Tensor) -> None:
        averages = self.averages_of(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=averages["momentum"].value.handle,
            v=averages["velocity"].value.handle,
            beta1_power=tf.pow(self.beta_1, step),
            beta2_power=tf.pow(self.beta_2, step),
            lr=tf.cast(rate, tf.float32),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class Muon(FusedAdam):
    """Applies Muon (Jordan et al. 2024) to matrices and filters, and Adam to the rest.

    A matrix's step is its momentum with every singular value brought near 1, scaled to the size
    that Adam's steps have, so that one rate serves both. Matrices decay in step with the rate.
    """

    def __init__(self, rate: Rate, precision: str) -> None:
        """Takes the learning rate, and the Keras dtype policy of the products that find a step."""
        super().__init__(rate)
        self._step_dtype = keras.DTypePolicy(precision).compute_dtype

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, rate: tf.Tensor) -> None:
        rows, columns = variable.shape[:-1].num_elements(), variable.shape[-1]
        if min(rows, columns) < _NARROWEST_MATRIX:
            super().update_step(gradient, variable, rate)
            return
        stored = self.averages_of(variable)["momentum"].value
        momentum = stored.assign(_MOMENTUM * stored + gradient)
        matrix = tf.math.l2_normalize(gradient + _MOMENTUM * momentum, epsilon=1e-24)
        step = _orthogonalized(tf.cast(tf.reshape(matrix, [rows, columns]), self._step_dtype))
        step = tf.reshape(tf.cast(step, tf.float32), variable.shape)
        size = 0.2 * max(rows, columns) ** 0.5
        variable.assign((1 - _DECAY * rate) * variable - size * rate * step)


def _orthogonalized(matrix: tf.Tensor) -> tf.Tensor:
    """Takes Newton-Schulz steps on a matrix whose norm is at most 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    identity = tf.eye(min(matrix.shape), dtype=matrix.dtype)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = tf.matmul(matrix, matrix, transpose_a=is_tall, transpose_b=not is_tall)
        factor = a * identity + gram @ (b * identity + c * gram)
        matrix = matrix @ factor if is_tall else factor @ matrix
    return matrix


def learning_rate(phase: Phase, steps: int) -> Rate:
    """Returns the rate, or its schedule, for a phase that is `steps` long."""
    if not phase.cosine_decay:
        return phase.learning_rate
    warm_up = int(_WARM_UP_SHARE * steps)
    return keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=phase.learning_rate / 100,
        decay_steps=steps - warm_up,
        warmup_target=phase.learning_rate,
        warmup_steps=warm_up,
    )
