"""The devices and machines that train together, and how the machines talk."""

import json
import os
import signal
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ssl_net.errors import UserError


class Cluster:
    """A `tf.distribute` strategy, seen from one worker. All workers must make the same calls."""

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        """By default: the workers in TF_CONFIG, else all visible GPUs, else the CPU."""
        self.strategy = strategy or _default_strategy()
        self.replica_count: int = self.strategy.num_replicas_in_sync
        numbers = self.strategy.experimental_distribute_values_from_function(
            lambda replica: replica.replica_id_in_sync_group
        )
        self.own_replicas = [int(n) for n in self.strategy.experimental_local_results(numbers)]
        self.is_chief = 0 in self.own_replicas
        self.is_alone = len(self.own_replicas) == self.replica_count

    def anyone(self, says_so: bool) -> bool:
        """Whether any worker says so."""
        return says_so if self.is_alone else bool(self._sum(np.float32(says_so)))

    def tell(self, message: Any = None) -> Any:
        """The chief's message, as JSON carries it."""
        if self.is_alone:
            return message
        codes = np.array(list(json.dumps(message).encode()), np.float32)
        length = int(self._from_chief(np.float32(len(codes))))
        return json.loads(bytes(np.uint8(self._from_chief(np.resize(codes, length)))))

    def share(self, variables: Iterable[keras.Variable]) -> None:
        """Gives every worker the chief's values."""
        for variable in () if self.is_alone else variables:
            variable.value.assign(self._from_chief(variable.numpy()))

    def _from_chief(self, values: Any) -> Any:
        return self._sum(values if self.is_chief else np.zeros_like(values))

    def _sum(self, values: Any) -> Any:
        """Over the workers."""
        once = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(
                values
                if replica.replica_id_in_sync_group == self.own_replicas[0]
                else np.zeros_like(values)
            )
        )
        return self.strategy.reduce("sum", once, axis=None).numpy()


def _default_strategy() -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        try:
            strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError, tf.errors.OpError) as error:
            raise UserError(f"cannot join the workers that TF_CONFIG names: {error}") from error
        # The strategy has put in a handler that only takes note, and would lose the signal.
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        return strategy
    if len(tf.config.get_visible_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()
