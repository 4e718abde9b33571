"""Trains on several devices and machines.

The first machine, the chief, alone opens the run folder and decides what comes next. It tells the
others which steps to take, and sends them the variables to start from.
"""

import json
import os
import signal
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ssl_net import settings
from ssl_net.data.batches import Examples, training_examples
from ssl_net.data.store import Store
from ssl_net.errors import Stopped, UserError
from ssl_net.models import architecture_from, find_objective
from ssl_net.settings import Phase
from ssl_net.training.stopping import StopRequest, deferred_signals
from ssl_net.training.trainer import Callback, Trainer
from ssl_net.training.worker import Setup, Worker


class Cluster:
    """Wraps a `tf.distribute` strategy for one worker. All workers must make the same calls."""

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        """Joins the workers in TF_CONFIG, or else takes all visible GPUs, or else the CPU."""
        self.strategy = strategy or _default_strategy()
        self.replica_count: int = self.strategy.num_replicas_in_sync
        numbers = self.strategy.experimental_distribute_values_from_function(
            lambda replica: replica.replica_id_in_sync_group
        )
        self.own_replicas = [int(n) for n in self.strategy.experimental_local_results(numbers)]
        self.is_chief = 0 in self.own_replicas
        self.is_alone = len(self.own_replicas) == self.replica_count

    def anyone(self, condition: bool) -> bool:
        """Returns whether the condition holds on any worker."""
        return condition if self.is_alone else bool(self._sum(np.float32(condition)))

    def tell(self, message: Any = None) -> Any:
        """Returns the chief's message on every worker. It travels as JSON."""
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
        """Returns the sum of every worker's values."""
        once = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(
                values
                if replica.replica_id_in_sync_group == self.own_replicas[0]
                else np.zeros_like(values)
            )
        )
        return self.strategy.reduce("sum", once, axis=None).numpy()


def start_workers(cluster: Cluster, store: Store, setup: Setup) -> Worker:
    """Returns the chief's worker, and tells the other machines to make theirs."""
    if cluster.replica_count == 1:
        return Worker(store, setup)
    cluster.tell({"setup": {**vars(setup), "sizes": vars(setup.sizes)}})
    return _ClusterWorker(cluster, store, setup)


def follow(cluster: Cluster, store: Store) -> None:
    """Does what the chief asks, until it calls `dismiss`."""

    def phase_of(record: dict) -> Phase:
        return Phase(**settings.from_record(record))

    while "end" not in (order := cluster.tell()):
        if setup := order.get("setup"):
            sizes = architecture_from(setup["sizes"])
            worker = _ClusterWorker(cluster, store, Setup(**{**setup, "sizes": sizes}))
        elif "trainer" in order:
            worker.trainer(phase_of(order["trainer"]))
        else:
            with deferred_signals() as stop:
                worker.fit(phase_of(order["fit"]), order["done"], order["last"], [], stop)


def dismiss(cluster: Cluster) -> None:
    """Tells the other machines that the job is done."""
    cluster.tell({"end": True})


class _ClusterWorker(Worker):
    """Does one machine's part in training. On the chief, it has the others repeat each call."""

    def __init__(self, cluster: Cluster, store: Store, setup: Setup) -> None:
        self._cluster = cluster
        if cluster.anyone(store.fingerprint != setup.fingerprint):
            raise UserError("the workers' data sets differ; copy the chief's to each of them")
        with cluster.strategy.scope():
            super().__init__(store, setup)

    def fit(
        self, phase: Phase, done: int, last: int, callbacks: Sequence[Callback], stop: StopRequest
    ) -> None:
        learned = self.trainer(phase).variables
        frozen = self.model.variables_of(phase.frozen).values()
        self._order({"fit": vars(phase), "done": done, "last": last})
        self._cluster.share([*learned, *(variable for group in frozen for variable in group)])
        super().fit(phase, done, last, callbacks, _Lockstep(self._cluster, stop))

    def _new_trainer(self, phase: Phase) -> Trainer:
        if phase.batch_size < phase.lanes * self._cluster.replica_count:
            raise UserError(
                f"{phase.name}'s batch of {phase.batch_size} cannot be split over "
                f"{self._cluster.replica_count} devices"
                f"{f' of {phase.lanes} lanes' * (phase.lanes > 1)}; "
                "raise --batch_size, or use fewer"
            )
        self._order({"trainer": vars(phase)})
        with self._cluster.strategy.scope():
            return super()._new_trainer(phase)

    def _feed(self, phase: Phase, done: int) -> Iterable[Examples]:
        cluster, has_pictures = self._cluster, find_objective(phase.objective).has_pictures
        shares = training_examples(
            self.store,
            phase,
            self.setup.seed,
            done,
            has_pictures,
            cluster.own_replicas,
            cluster.replica_count,
        )
        return cluster.strategy.distribute_datasets_from_function(lambda _: shares)

    def _order(self, message: dict) -> None:
        if self._cluster.is_chief:
            self._cluster.tell(message)


class _Lockstep(StopRequest):
    """Makes every machine take as many steps as the chief, and stop when any one is asked to."""

    def __init__(self, cluster: Cluster, own: StopRequest) -> None:
        self._cluster, self._own = cluster, own

    def limit(self, done: int, count: int) -> int:
        return self._cluster.tell(super().limit(done, count))

    def raise_if_asked(self) -> None:
        if self._cluster.anyone(bool(self._own)):
            raise Stopped(self._own.signal or signal.SIGTERM)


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
