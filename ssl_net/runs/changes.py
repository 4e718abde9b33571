"""Decides what a run does about settings other than those that it was trained with."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.runs import run_folder
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import Phase


def require_same_run(run_dir: Path, recorded: RunRecord, run: RunRecord) -> None:
    """Refuses another preset, seed, data set or model."""

    def identity(record: RunRecord) -> dict[str, object]:
        return {
            "preset": record.preset,
            "seed": record.seed,
            "data fingerprint": record.fingerprint,
            **vars(record.architecture),
            "phases": record.phases,
        }

    _refuse(
        str(run_dir), identity(recorded), identity(run), "set it aside with --stage=1 --restart"
    )


def require_same_phase(run_dir: Path, phase: Phase, any_length: bool) -> None:
    """Refuses other settings for a phase that has saved anything."""
    record = PhaseFolder(run_dir, phase.name).read()
    if record is None:
        return
    remedy = f"set it aside with --stage={phase.stage} --restart"
    subject = f"{phase.name} in {run_dir}"
    _refuse(subject, _as_long_as(record.phase, phase), vars(phase), remedy)
    if not any_length:
        _refuse(subject, vars(record.phase), vars(phase), f"go on with --extend, or {remedy}")


def extended(record: PhaseRecord, phase: Phase, steps: int, key: str) -> PhaseRecord:
    """Returns the record of a phase that is now `steps` long."""
    if steps <= record.step:
        raise UserError(
            f"{phase.name} has taken {record.step} steps, so --extend needs more, not {steps}"
        )
    history = [*record.extended_at, record.step]
    return dataclasses.replace(record, phase=phase, key=key, done=False, extended_at=history)


def set_aside_dependents(run_dir: Path, phase: Phase, phases: Sequence[Phase]) -> Path | None:
    """Moves away the later ones of `phases` that build on what `phase` learns."""
    changed, dependents = set(phase.learns), []
    for later in phases[phases.index(phase) + 1 :]:
        if changed & set(later.networks):
            changed |= set(later.learns)
            dependents.append(later.name)
    return run_folder.set_aside(run_dir, dependents)


def _as_long_as(phase: Phase, other: Phase) -> dict[str, object]:
    return {**vars(phase), "steps": other.steps, "epochs": other.epochs}


def _refuse(subject: str, before: dict[str, object], now: dict[str, object], remedy: str) -> None:
    changed = [name for name in now if before.get(name) != now[name]]
    if changed:
        raise UserError(
            f"{subject} was trained with {changed[0]} {before.get(changed[0])!r}, not "
            f"{now[changed[0]]!r}; use another --run_dir, or {remedy}"
        )
