"""Builds a run's model, and fills it phase by phase from the run's checkpoints."""

import hashlib
import inspect
import shlex
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.files.paths import short_path
from ssl_net.models import build_model
from ssl_net.models.base import Reconstructor
from ssl_net.runs import checkpoints
from ssl_net.runs.keys import phase_key
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import STAGES, Phase


class Chain:
    """Holds a model, and the finished phases whose best weights it holds."""

    def __init__(self, run_dir: Path, run: RunRecord, model: Reconstructor) -> None:
        """Takes a newly made model, and gives it the weights that the run starts from, if any."""
        self.run_dir, self.run, self.model = run_dir, run, model
        self.records: list[PhaseRecord] = []
        if run.start:
            checkpoints.restore(run.start.checkpoint(run_dir), checkpoints.groups_of(model))

    def key_of(self, phase: Phase, encoder_source: str | None = None) -> str:
        """Returns the key that `phase` has if it comes next."""
        origin = self.run.fingerprint + (self.run.start.digest if self.run.start else "")
        return phase_key(phase, self.model, self.run.seed, origin, self.records, encoder_source)

    def is_current(self, record: PhaseRecord) -> bool:
        """Says whether a phase was trained from the weights that the model now holds."""
        sources = (None, record.encoder_source or self.encoder_source())
        return any(record.key == self.key_of(record.phase, source) for source in sources)

    def encoder_source(self) -> str:
        """Returns the source of a user's image encoder, which formats 1 and 2 put in their keys."""
        return "".join(map(inspect.getsource, self.model.code_of("image_encoder")))

    def append(self, record: PhaseRecord) -> None:
        """Loads a finished phase."""
        # Where the key may hold an encoder's source, an edit there must not lock the weights away.
        if record.code or not self.model.code_of("image_encoder"):
            self.require_current(record)
        PhaseFolder(self.run_dir, record.phase.name).load_best(record, self.model)
        self.records.append(record)

    def load_stage(self, stage: int) -> bool:
        """Loads the next stage if all of it is finished, and says whether it was."""
        names = [name for name, its_stage in self.run.phases.items() if its_stage == stage]
        records = [PhaseFolder(self.run_dir, name).read() for name in names]
        finished = [record for record in records if record and record.has_result]
        if len(finished) < len(names):
            return False
        for record in finished:
            self.append(record)
        return True

    def require_current(self, record: PhaseRecord) -> None:
        """Refuses a phase that was trained on other weights than the model now holds."""
        if not self.is_current(record):
            raise UserError(
                f"stage {record.phase.stage} of {self.run_dir} is stale: an earlier phase or a "
                f"network's code has changed since; run "
                f"`{self.command(record.phase.stage)} --restart`"
            )

    def command(self, stage: int) -> str:
        """Returns what to type to train a stage of this run."""
        flags = {
            "stage": stage,
            "data": self.run.data,
            "run_dir": self.run_dir,
            "preset": self.run.preset,
            "seed": self.run.seed,
            "image_encoder": getattr(self.run.architecture, "image_encoder", ""),
        }
        given = [f"--{name}={value}" for name, value in flags.items() if value]
        return shlex.join(["ssl-net", "train", *given])

    def missing(self, stage: int) -> UserError:
        """Returns the error for a stage that is needed and not finished."""
        return UserError(
            f"stage {stage} of {self.run_dir} is not finished; "
            f"run `make stage{stage}` with the same variables, or `{self.command(stage)}`"
        )

    def has_trained(self, network: str) -> bool:
        """Says whether a loaded phase trained a network, or relied on its having been trained."""
        if self.run.is_packed:
            return network in self.model.variables_of()
        return any(network in record.phase.networks for record in self.records)

    def require_trained(self, *networks: str) -> None:
        """Refuses a run that has not trained one of the networks."""
        if lacking := [name for name in networks if not self.has_trained(name)]:
            raise UserError(
                f"{short_path(self.run_dir)} (preset {self.run.preset}) has no trained {lacking[0]}"
            )

    @property
    def stage(self) -> int:
        """The last stage loaded."""
        return STAGES[-1] if self.run.is_packed else self.records[-1].phase.stage

    @property
    def digest(self) -> str:
        """A digest of all the weights that are loaded."""
        history = [self.run.start, *(record.best_weights for record in self.records)]
        return hashlib.sha256(repr(history).encode()).hexdigest()[:16]

    def describe(self) -> str:
        """Returns the line that heads results from these weights."""
        if self.run.start and self.run.is_packed:
            return self.run.start.weights
        origin = f", fine-tuned from {self.run.start.weights}" if self.run.start else ""
        return (
            f"{short_path(self.run_dir)} (preset {self.run.preset}, seed {self.run.seed}, "
            f"after stage {self.stage} of {STAGES[-1]}; digest {self.records[-1].best_weights})"
            f"{origin}"
        )


def load_trained(
    run_dir: Path, run: RunRecord, stage: int | None = None, seeded: bool = True
) -> Chain:
    """Returns the float32 model after `stage`; by default, after the last finished one.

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
