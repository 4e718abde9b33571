"""Takes training steps on every worker.

The chief alone opens the run folder and decides what comes next. It tells the others which steps
to take, and sends them the variables to start from.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Self

import tensorflow as tf

from ssl_net import settings
from ssl_net.data.batches import checked, training_batches
from ssl_net.data.order import TrainingOrder
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.networks.factory import build_model
from ssl_net.settings import Architecture, Phase
from ssl_net.training.cluster import Cluster
from ssl_net.training.learner import Learner
from ssl_net.training.objectives import OBJECTIVES
from ssl_net.training.stopping import StopRequest, deferred_signals


@dataclasses.dataclass(frozen=True)
class Setup:
    """What the workers must share."""

    sizes: Architecture
    seed: int
    fingerprint: str
    precision: str
    xla: bool


class Team:
    """One worker's model, and the learners that train it."""

    def __init__(self, cluster: Cluster, store: Store, setup: Setup) -> None:
        self._cluster, self.store, self._setup = cluster, store, setup
        if cluster.anyone(store.fingerprint != setup.fingerprint):
            raise UserError("the workers' data sets differ; copy the chief's to each of them")
        with cluster.strategy.scope():
            self.model = build_model(setup.sizes, setup.seed, setup.precision)
        self._learners: dict[Phase, Learner] = {}

    @classmethod
    def lead(cls, cluster: Cluster, store: Store, setup: Setup) -> Self:
        """The chief's, once the others have been told to make theirs."""
        cluster.tell({"setup": {**vars(setup), "sizes": vars(setup.sizes)}})
        return cls(cluster, store, setup)

    def learner(self, phase: Phase) -> Learner:
        """The same one each time, so that its step is traced once."""
        if phase not in self._learners:
            if phase.batch_size < phase.lanes * self._cluster.replica_count:
                raise UserError(
                    f"{phase.name}'s batch of {phase.batch_size} cannot be split over "
                    f"{self._cluster.replica_count} devices"
                    f"{f' of {phase.lanes} lanes' * (phase.lanes > 1)}; "
                    "raise --batch_size, or use fewer"
                )
            self._order({"learner": vars(phase)})
            steps = TrainingOrder(self.store, phase, self._setup.seed).steps
            with self._cluster.strategy.scope():
                self._learners[phase] = Learner(self.model, phase, steps, self._setup.xla)
        return self._learners[phase]

    def steps(
        self, phase: Phase, done: int, last: int, stop: StopRequest
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """Takes the steps after `done` up to `last`, and yields each one's number and losses.

        Between steps, it raises `Stopped` if any worker has been asked to stop.
        """
        cluster, learner = self._cluster, self.learner(phase)
        self._order({"steps": vars(phase), "done": done, "last": last})
        frozen = self.model.variables_of(phase.frozen).values()
        cluster.share([*learner.variables, *(variable for group in frozen for variable in group)])

        def shares(_: tf.distribute.InputContext) -> tf.data.Dataset:
            return training_batches(
                self.store,
                phase,
                self._setup.seed,
                done,
                OBJECTIVES[phase.objective].has_pictures,
                cluster.own_replicas,
                cluster.replica_count,
            )

        def stop_if_asked() -> None:
            if cluster.anyone(bool(stop)):
                raise stop.error()

        stop_if_asked()
        batches = checked(self.store, cluster.strategy.distribute_datasets_from_function(shares))
        with contextlib.closing(batches):
            for step in range(done + 1, last + 1):
                terms = learner.step(next(batches))
                yield step, {name: float(value) for name, value in terms.items()}
                stop_if_asked()

    def _order(self, message: dict) -> None:
        if self._cluster.is_chief:
            self._cluster.tell(message)


def follow(cluster: Cluster, store: Store) -> None:
    """A worker's whole job, unless it is the chief."""

    def phase_of(record: dict) -> Phase:
        return Phase(**settings.from_record(record))

    while "end" not in (order := cluster.tell()):
        if setup := order.get("setup"):
            sizes = Architecture(**settings.from_record(setup["sizes"]))
            team = Team(cluster, store, Setup(**{**setup, "sizes": sizes}))
        elif "learner" in order:
            team.learner(phase_of(order["learner"]))
        else:
            with deferred_signals() as stop:
                for _ in team.steps(phase_of(order["steps"]), order["done"], order["last"], stop):
                    pass


def dismiss(cluster: Cluster) -> None:
    """The chief's last word."""
    cluster.tell({"end": True})
