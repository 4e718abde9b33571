"""One phase's part of a run folder: its records, the checkpoints that they name, and its logs."""

import dataclasses
import hashlib
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ssl_net import settings
from ssl_net.errors import UserError
from ssl_net.files.atomic import write_json
from ssl_net.models.base import Reconstructor
from ssl_net.runs import checkpoints, migration
from ssl_net.runs.records import read_record

_LATEST, _PREVIOUS = "phase.json", "previous.json"


@dataclasses.dataclass(frozen=True)
class Code:
    """Records what a phase's code was like. `code_changes.py` makes and compares these."""

    digests: dict[str, str]
    trial: dict[str, float]


@dataclasses.dataclass(frozen=True)
class PhaseRecord:
    """Records how far a phase has come, as the content of `phase.json`."""

    phase: settings.Phase
    key: str
    environment: dict[str, str]
    step: int = 0
    done: bool = False
    owes_validation: bool = False  # It was stopped during the validation due at `step`.
    seconds: float = 0.0
    seconds_aside: float = 0.0  # The part spent on summaries, validation and saving.
    extended_at: list[int] = dataclasses.field(default_factory=list)
    best_step: int = 0
    best_validation: dict[str, float] = dataclasses.field(default_factory=dict)
    best_weights: str = ""  # A digest, which enters the keys of the phases that build on them.
    code: Code | None = None  # Formats 1 and 2 have none.
    encoder_source: str = ""  # Their keys hashed a user's image encoder, which was this.

    @property
    def has_result(self) -> bool:
        """Whether its best weights can be used: it is done, or was done before it was extended."""
        return self.done or bool(self.extended_at)

    def validated(
        self, step: int, steps: int, metrics: dict[str, float], criterion: str
    ) -> "PhaseRecord":
        """Returns the record once `step` of `steps` has been validated."""
        record = dataclasses.replace(self, step=step, done=step == steps, owes_validation=False)
        if self.best_step and self.best_validation[criterion] <= metrics[criterion]:
            return record
        return dataclasses.replace(record, best_step=step, best_validation=metrics)


class PhaseFolder:
    """Manages `phases/<name>/` and `logs/<name>/`. A checkpoint counts once a record names it."""

    def __init__(self, run_dir: Path, name: str) -> None:
        self.path = run_dir / "phases" / name
        self.logs = run_dir / "logs" / name

    def read(self) -> PhaseRecord | None:
        """Returns the record, or None if the phase has saved nothing."""
        return read_record(self.path / _LATEST, _parse)

    def saved_phase(self) -> settings.Phase | None:
        """Returns the settings in whichever record is whole, if any."""
        record = self._read_if_whole(_LATEST) or self._read_if_whole(_PREVIOUS)
        return record.phase if record else None

    def write(self, record: PhaseRecord) -> None:
        """Replaces the record. Its checkpoints must be there."""
        write_json(self.path / _LATEST, dataclasses.asdict(record))

    def keep_as_previous(self, record: PhaseRecord) -> None:
        """Notes what to fall back to if the next save is damaged."""
        # The next save would be of the same step, and so no second chance.
        if not record.owes_validation:
            write_json(self.path / _PREVIOUS, dataclasses.asdict(record))

    def save(self, record: PhaseRecord, groups: checkpoints.Groups) -> PhaseRecord:
        """Saves the record's step, drops checkpoints that are no longer needed, and returns it."""
        digest = hashlib.sha256()
        for name, group in groups.items():
            for values in (variable.numpy() for variable in group.values()):
                # A bad gradient shows in the optimizer's averages, if not yet in the weights.
                if not np.isfinite(values).all():
                    raise UserError(
                        f"the weights or gradients of {record.phase.name} are not finite at step "
                        f"{record.step}, and were not saved; try a lower --learning_rate"
                    )
                if name in record.phase.learns and record.best_step == record.step:
                    digest.update(values.tobytes())
        if record.best_step == record.step:
            record = dataclasses.replace(record, best_weights=digest.hexdigest()[:16])

        saved = self.read()
        if saved is None or saved.step != record.step:
            checkpoints.save(self._prefix(record.step), groups)
        self.write(record)
        self.prune()
        return record

    def prune(self) -> None:
        """Removes the checkpoints that neither record names, and what broken writes have left."""
        records = filter(None, map(self._read_if_whole, (_LATEST, _PREVIOUS)))
        kept = {self._prefix(step).name for r in records for step in (r.step, r.best_step)}
        for path in [*self.path.glob("step-*"), *self.path.glob(".*.partial")]:
            if path.is_dir():
                shutil.rmtree(path)
            elif path.stem not in kept:
                path.unlink()

    def repair(self, may_extend: bool) -> PhaseRecord | None:
        """If the latest save is damaged and the one before is whole, returns to that one."""
        latest = self._read_if_whole(_LATEST)
        if not (self.path / _LATEST).exists() or (latest and self._is_whole(latest, may_extend)):
            return None
        previous = self._read_if_whole(_PREVIOUS)
        if previous is None or not self._is_whole(previous, may_extend):
            return None
        self.write(previous)
        return previous

    def resume(self, record: PhaseRecord, groups: checkpoints.Groups) -> None:
        """Restores the latest weights and the optimizer."""
        checkpoints.restore(self._prefix(record.step), groups)

    def load_best(self, record: PhaseRecord, model: Reconstructor) -> None:
        """Restores the weights that did best on validation data."""
        learned = checkpoints.groups_of(model, record.phase.learns)
        checkpoints.restore(self._prefix(record.best_step), learned)

    def copy_from(self, other: "PhaseFolder", record: PhaseRecord) -> None:
        """Copies another run's phase here, its record last."""
        shutil.rmtree(self.logs, ignore_errors=True)
        for source, target in ((other.logs, self.logs), (other.path, self.path)):
            target.mkdir(parents=True, exist_ok=True)
            # Contents alone, since the other run may be write-protected.
            for file in source.glob("*"):
                if file.is_file() and file.name != _LATEST:
                    shutil.copyfile(file, target / file.name)
        self.write(record)

    def _read_if_whole(self, name: str) -> PhaseRecord | None:
        try:
            return read_record(self.path / name, _parse)
        except UserError:
            return None

    def _is_whole(self, record: PhaseRecord, may_extend: bool) -> bool:
        """Says whether training can go on from it. Step 0 needs no checkpoint."""
        needed = {record.best_step, record.step if may_extend or not record.done else 0}
        return all(checkpoints.is_whole(self._prefix(step)) for step in needed - {0})

    def _prefix(self, step: int) -> Path:
        return self.path / f"step-{step}"


def _parse(content: dict[str, Any]) -> PhaseRecord:
    phase = settings.Phase(**settings.from_record(migration.whole_phase(content["phase"])))
    code = Code(**content["code"]) if content.get("code") else None
    return PhaseRecord(**{**content, "phase": phase, "code": code})
