"""Builds a run's model, and fills it phase by phase from the run's checkpoints."""

import hashlib
import shlex
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.models.base import Reconstructor
from ssl_net.models.factory import build_model
from ssl_net.runs import checkpoints
from ssl_net.runs.keys import phase_key
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import STAGES, Phase


class Chain:
    """A model, and the finished phases whose best weights it holds."""

    def __init__(self, run_dir: Path, run: RunRecord, model: Reconstructor) -> None:
        """`model` must be newly made."""
        self.run_dir, self.run, self.model = run_dir, run, model
        self.records: list[PhaseRecord] = []
        if run.start:
            checkpoints.restore(run.start.checkpoint(run_dir), model.variables_of())

    def key_of(self, phase: Phase) -> str:
        """The key that `phase` has if it comes next."""
        origin = self.run.fingerprint + (self.run.start.digest if self.run.start else "")
        return phase_key(phase, self.model, self.run.seed, origin, self.records)

    def append(self, record: PhaseRecord) -> None:
        """Loads a finished phase."""
        self.require_current(record)
        PhaseFolder(self.run_dir, record.phase.name).load_best(record, self.model)
        self.records.append(record)

    def load_stage(self, stage: int) -> bool:
        """Loads the next stage if all of it is finished, and says whether it was."""
        names = [name for name, its_stage in self.run.phases.items() if its_stage == stage]
        records = [PhaseFolder(self.run_dir, name).read() for name in names]
        finished = [record for record in records if record and record.done]
        if len(finished) < len(names):
            return False
        for record in finished:
            self.append(record)
        return True

    def require_current(self, record: PhaseRecord) -> None:
        """Refuses a phase that was trained on other weights than the model now holds."""
        if record.key != self.key_of(record.phase):
            raise UserError(
                f"stage {record.phase.stage} of {self.run_dir} is stale: an earlier phase or the "
                f"image encoder's code has changed since; run "
                f"`{self.command(record.phase.stage)} --restart`"
            )

    def command(self, stage: int) -> str:
        """What to type to train a stage of this run."""
        flags = {
            "stage": stage,
            "data": self.run.data,
            "run_dir": self.run_dir,
            "preset": self.run.preset,
            "seed": self.run.seed,
            "image_encoder": self.run.architecture.image_encoder,
        }
        given = [f"--{name}={value}" for name, value in flags.items() if value]
        return shlex.join(["ssl-net", "train", *given])

    def missing(self, stage: int) -> UserError:
        """The error for a stage that is needed and not finished."""
        return UserError(
            f"stage {stage} of {self.run_dir} is not finished; "
            f"run `make stage{stage}` with the same variables, or `{self.command(stage)}`"
        )

    def has_trained(self, network: str) -> bool:
        """Whether a loaded phase taught it, or relied on its having been taught."""
        if self.run.is_packed:
            return network in self.model.variables_of()
        return any(network in (*r.phase.learns, *r.phase.frozen) for r in self.records)

    def require_trained(self, *networks: str) -> None:
        """Refuses a variant that lacks one of them."""
        if lacking := [name for name in networks if not self.has_trained(name)]:
            raise UserError(
                f"{self.run_dir} (preset {self.run.preset}) has no trained {lacking[0]}"
            )

    @property
    def stage(self) -> int:
        """The last stage loaded."""
        return STAGES[-1] if self.run.is_packed else self.records[-1].phase.stage

    @property
    def digest(self) -> str:
        """Of all the weights loaded."""
        history = [self.run.start, *(record.best_weights for record in self.records)]
        return hashlib.sha256(repr(history).encode()).hexdigest()[:16]

    def describe(self) -> str:
        """The line that heads results from these weights."""
        if self.run.start and self.run.is_packed:
            return self.run.start.weights
        origin = f", fine-tuned from {self.run.start.weights}" if self.run.start else ""
        return (
            f"{self.run_dir} (preset {self.run.preset}, seed {self.run.seed}, "
            f"after stage {self.stage} of {STAGES[-1]}; digest {self.records[-1].best_weights})"
            f"{origin}"
        )


def load_trained(
    run_dir: Path, run: RunRecord, stage: int | None = None, seeded: bool = True
) -> Chain:
    """The float32 model after `stage`; by default, after the last finished one.

    Unless it is `seeded`, networks that were never trained hold any weights.
    """
    if run.is_packed and stage not in (None, STAGES[-1]):
        raise UserError(f"{run_dir} holds only the weights after stage {STAGES[-1]}")
    first = min(run.phases.values(), default=1)
    if run.start and stage and stage < first:
        raise UserError(f"{run_dir} is fine-tuned from stage {first} on")
    chain = Chain(run_dir, run, build_model(run.architecture, run.seed if seeded else None))
    for number in STAGES[:stage]:
        if not chain.load_stage(number):
            if stage is not None or not chain.records:
                raise chain.missing(number)
            break
    return chain
