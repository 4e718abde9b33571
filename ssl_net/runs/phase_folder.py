"""One phase's part of a run folder: its record, its best and latest checkpoints, and its logs."""

import dataclasses
import hashlib
import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ssl_net import settings
from ssl_net.errors import UserError
from ssl_net.files.atomic import write_json
from ssl_net.networks.model import SSLNet
from ssl_net.runs import checkpoints
from ssl_net.runs.records import read_record


@dataclasses.dataclass(frozen=True)
class PhaseRecord:
    """How far a phase has come: the content of `phase.json`."""

    phase: settings.Phase
    key: str
    environment: dict[str, str]
    step: int = 0
    done: bool = False
    seconds: float = 0.0
    best_step: int = 0
    best_validation: dict[str, float] = dataclasses.field(default_factory=dict)
    best_weights: str = ""  # A digest, which enters the keys of the phases that build on them.

    def after(
        self, step: int, steps: int, figures: dict[str, float], criterion: str, seconds: float
    ) -> "PhaseRecord":
        """The record once `step` of `steps` has been validated, `seconds` after this one."""
        record = dataclasses.replace(
            self, step=step, done=step == steps, seconds=round(self.seconds + seconds, 1)
        )
        if self.best_step and self.best_validation[criterion] <= figures[criterion]:
            return record
        return dataclasses.replace(record, best_step=step, best_validation=figures)


class PhaseFolder:
    """`phases/<name>/` and `logs/<name>/`. A checkpoint counts once the record names it."""

    def __init__(self, run_dir: Path, name: str) -> None:
        self.path = run_dir / "phases" / name
        self.logs = run_dir / "logs" / name

    def read(self) -> PhaseRecord | None:
        """The record, or None if the phase has saved nothing."""
        return read_record(self.path / "phase.json", _parse)

    def save(self, record: PhaseRecord, model: SSLNet, optimizer: keras.Optimizer) -> PhaseRecord:
        """Saves the record's step, drops checkpoints that are no longer needed, and returns it."""
        learned = model.variables_of(record.phase.learns)
        digest = hashlib.sha256()
        for variable in (variable for group in learned.values() for variable in group):
            values = variable.numpy()
            if not np.isfinite(values).all():
                raise UserError(
                    f"the weights of {record.phase.name} are not finite at step {record.step}, "
                    "and were not saved; try a lower --learning_rate"
                )
            digest.update(values.tobytes())
        if record.best_step == record.step:
            record = dataclasses.replace(record, best_weights=digest.hexdigest()[:16])

        checkpoints.save(self._prefix(record.step), {**learned, "optimizer": optimizer.variables})
        content = {**vars(record), "phase": settings.to_record(record.phase)}
        write_json(self.path / "phase.json", content)

        kept = {self._prefix(step).name for step in (record.step, record.best_step)}
        for file in self.path.glob("step-*.*"):
            if file.stem not in kept:
                file.unlink()
        return record

    def resume(self, record: PhaseRecord, model: SSLNet, optimizer: keras.Optimizer) -> None:
        """Restores the latest weights and the optimizer."""
        groups = {**model.variables_of(record.phase.learns), "optimizer": optimizer.variables}
        checkpoints.restore(self._prefix(record.step), groups)

    def load_best(self, record: PhaseRecord, model: SSLNet) -> None:
        """Restores the weights that did best on validation data."""
        checkpoints.restore(self._prefix(record.best_step), model.variables_of(record.phase.learns))

    def adopt(self, other: "PhaseFolder") -> None:
        """Copies another run's phase here, its record last."""
        if other.logs.is_dir():
            shutil.copytree(other.logs, self.logs, dirs_exist_ok=True)
        ignore = shutil.ignore_patterns("phase.json")
        shutil.copytree(other.path, self.path, ignore=ignore, dirs_exist_ok=True)
        shutil.copy(other.path / "phase.json", self.path)

    def clear_logs(self) -> None:
        """Removes the curves of an attempt that saved nothing."""
        shutil.rmtree(self.logs, ignore_errors=True)

    def _prefix(self, step: int) -> Path:
        return self.path / f"step-{step}"


def _parse(content: dict[str, Any]) -> PhaseRecord:
    phase = settings.Phase(**settings.from_record(content["phase"]))
    return PhaseRecord(**{**content, "phase": phase})
