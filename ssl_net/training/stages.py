"""Trains stages of a run: skips what is done, resumes what is not, and refuses what changed."""

import dataclasses
import platform
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import ssl_net
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.ops import library
from ssl_net.runs import run_folder
from ssl_net.runs.chain import Chain
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import STAGES, Phase, Preset
from ssl_net.training.device import choose_precision, describe_device
from ssl_net.training.loop import train_phase
from ssl_net.training.objectives import OBJECTIVES


def train(
    preset: Preset,
    store: Store,
    run_dir: Path,
    stages: Sequence[int] = STAGES,
    seed: int = 0,
    init_from: Path | None = None,
    restart: bool = False,
) -> None:
    """Brings consecutive `stages` of the run to their end.

    Args:
        preset: The model and the phases. Earlier stages are taken as the run trained them.
        store: The data.
        run_dir: A run folder, or a new or empty folder.
        stages: Which to train.
        seed: Of the first weights, the batches and their augmentation.
        init_from: Another run, whose finished phases are adopted where their keys match.
        restart: Whether to set the first of `stages` and all later ones aside, and start it anew.
    """
    for split in ("train", "val"):
        store.models_in(split)
    if init_from:
        run_folder.require_run(init_from)
    library.load()
    run = RunRecord(
        preset=preset.name,
        architecture=preset.architecture,
        phases={phase.name: phase.stage for phase in preset.phases},
        seed=seed,
        data=str(store.path.absolute()),
        fingerprint=store.fingerprint,
    )
    environment = _environment()
    print(f"Run:    {run_dir} (preset {preset.name}, seed {seed})")
    print(f"Data:   {store.describe()}")
    print(
        f"Device: {environment['device']}; convolutions in {environment['precision']}", flush=True
    )

    with run_folder.locked(run_dir):
        recorded = _run_with_progress(run_dir)
        if recorded and not (restart and stages[0] == 1):
            _require_same_run(run_dir, recorded, run)
        chain = Chain(run_dir, run, environment["precision"])
        if recorded is None and init_from:
            run_folder.write_run(run_dir, run)
        for stage in range(1, stages[0]):
            _load_earlier(chain, [p for p in preset.phases if p.stage == stage], init_from)

        if recorded and restart:
            replaced = [name for name, stage in recorded.phases.items() if stage >= stages[0]]
            if aside := run_folder.set_aside(run_dir, replaced):
                print(f"Moved what stage {stages[0]} and later ones had made to {aside}")
        phases = [phase for phase in preset.phases if phase.stage in stages]
        for phase in phases:
            _require_same_phase(run_dir, phase)
        run_folder.write_run(run_dir, run)
        run_folder.remember_last_run(run_dir)

        for phase in phases:
            _finish(chain, phase, store, init_from, environment)


def _run_with_progress(run_dir: Path) -> RunRecord | None:
    """The folder's record, unless it has saved nothing that other settings could spoil."""
    recorded = run_folder.read_run(run_dir)
    return recorded if any(run_dir.glob("phases/*/phase.json")) else None


def _load_earlier(chain: Chain, phases: Sequence[Phase], init_from: Path | None) -> None:
    """Loads a stage that is not to be trained now, from this run or else from `init_from`."""
    for phase in phases:
        record = PhaseFolder(chain.run_dir, phase.name).read() or _adopt(chain, phase, init_from)
        if record is None or not record.done:
            raise chain.missing(phase.stage)
        chain.append(record)


def _finish(
    chain: Chain, phase: Phase, store: Store, init_from: Path | None, environment: dict[str, str]
) -> None:
    folder = PhaseFolder(chain.run_dir, phase.name)
    record = folder.read() or _adopt(chain, phase, init_from)
    if record is None:
        folder.clear_logs()
        record = PhaseRecord(phase, chain.key_of(phase), environment)
    state = "already done" if record.done else "done"
    if not record.done:
        chain.require_current(record)
        record = dataclasses.replace(record, environment=environment)
        record = train_phase(chain.model, folder, record, store, chain.run.seed)
    chain.append(record)

    criterion = OBJECTIVES[phase.objective].criterion
    print(
        f"stage {phase.stage} {phase.name}: {state}; best validation {criterion} "
        f"{record.best_validation[criterion]:.4g} at step {record.best_step} of {record.step}",
        flush=True,
    )


def _adopt(chain: Chain, phase: Phase, init_from: Path | None) -> PhaseRecord | None:
    """Copies the phase from another run if it is finished there under the same key."""
    if init_from is None:
        return None
    source = PhaseFolder(init_from, phase.name)
    record = source.read()
    label = f"stage {phase.stage} {phase.name}"
    if record is None or not record.done or record.key != chain.key_of(phase):
        print(f"{label}: {init_from} has no finished match to adopt")
        return None
    source.load_best(record, chain.model)  # So that a damaged checkpoint is not copied.
    PhaseFolder(chain.run_dir, phase.name).adopt(source)
    print(f"{label}: adopted from {init_from}")
    return record


def _require_same_run(run_dir: Path, recorded: RunRecord, run: RunRecord) -> None:
    def identity(record: RunRecord) -> dict[str, object]:
        return {
            "preset": record.preset,
            "seed": record.seed,
            "data fingerprint": record.fingerprint,
            **vars(record.architecture),
            "phases": record.phases,
        }

    _refuse_changes(str(run_dir), identity(recorded), identity(run), "--stage=1 --restart")


def _require_same_phase(run_dir: Path, phase: Phase) -> None:
    if record := PhaseFolder(run_dir, phase.name).read():
        subject = f"{phase.name} in {run_dir}"
        restart = f"--stage={phase.stage} --restart"
        _refuse_changes(subject, vars(record.phase), vars(phase), restart)


def _refuse_changes(
    subject: str, before: dict[str, object], now: dict[str, object], restart: str
) -> None:
    changed = [name for name in now if before[name] != now[name]]
    if changed:
        raise UserError(
            f"{subject} was trained with {changed[0]} {before[changed[0]]!r}, not "
            f"{now[changed[0]]!r}; use another --run_dir, or set it aside with {restart}"
        )


def _environment() -> dict[str, str]:
    return {
        "device": describe_device(),
        "precision": choose_precision(),
        "xla": "off",
        "ssl-net": ssl_net.__version__,
        "python": platform.python_version(),
        "tensorflow": tf.__version__,
        "keras": keras.__version__,
        "numpy": np.__version__,
    }
