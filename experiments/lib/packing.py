"""Reduces a finished run to its weights, in the form that the package ships them in."""

import dataclasses
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.models.plus.presets import PLUS
from ssl_net.runs import checkpoints, run_folder
from ssl_net.runs.chain import load_trained
from ssl_net.runs.run_folder import Start
from ssl_net.settings import STAGES


def pack(run_dir: Path, out: Path) -> None:
    """Writes a run with a start and no phases. Of existing folders, it replaces only such a run."""
    run, old = run_folder.require_run(run_dir), run_folder.read_run(out)
    if run.architecture.model != PLUS.architecture.model:
        raise UserError(f"only the {PLUS.name} model is packed, and {run_dir} is {run.preset}")
    if not (old and old.is_packed) and any(out.glob("*")):
        raise UserError(f"{out} holds other files; give a new folder")
    trained = load_trained(run_dir, run, STAGES[-1])
    weights = f"{out.name} (preset {run.preset}, seed {run.seed}; digest {trained.digest})"
    start = Start(weights, trained.digest, STAGES[-1])
    checkpoints.save(start.checkpoint(out), checkpoints.groups_of(trained.model))
    # The preset is the one that `train --init_from` takes from it.
    preset = f"{PLUS.name}+fine_tune" if run.architecture == PLUS.architecture else run.preset
    packed = dataclasses.replace(
        run, preset=preset, phases={}, data="", fingerprint="", start=start, plan=None
    )
    run_folder.write_run(out, packed)
    for path in start.checkpoint(out).parent.iterdir():
        if path.stem != start.digest:
            path.unlink()
