"""Adam and its schedule."""

import keras
import tensorflow as tf

from ssl_net.settings import Phase

_WARM_UP_SHARE = 0.04


class FusedAdam(keras.optimizers.Adam):
    """Keras' Adam, with each variable's update in one kernel instead of a dozen."""

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=tf.pow(self.beta_1, step),
            beta2_power=tf.pow(self.beta_2, step),
            lr=tf.cast(rate, tf.float32),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


def learning_rate(phase: Phase, steps: int) -> float | keras.optimizers.schedules.CosineDecay:
    """Of a phase that is `steps` long."""
    if not phase.cosine_decay:
        return phase.learning_rate
    warm_up = int(_WARM_UP_SHARE * steps)
    return keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=phase.learning_rate / 100,
        decay_steps=steps - warm_up,
        warmup_target=phase.learning_rate,
        warmup_steps=warm_up,
    )
