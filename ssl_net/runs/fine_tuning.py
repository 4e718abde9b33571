"""Starts a run from the weights that another learned on other data."""

import dataclasses
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.runs import checkpoints, run_folder
from ssl_net.runs.chain import load_trained
from ssl_net.runs.run_folder import RunRecord, Start


def started_from(source: Path, run_dir: Path, run: RunRecord, stage: int) -> RunRecord:
    """Copies the source's last weights into the run, which then has no stage before `stage`."""
    trained = load_trained(source, run_folder.require_run(source))
    require_same_model(source, trained.run, run)
    if trained.stage < stage - 1:
        raise trained.missing(trained.stage + 1)
    start = Start(trained.describe(), trained.digest, stage)
    checkpoints.save(start.checkpoint(run_dir), checkpoints.groups_of(trained.model))
    return with_start(run, start)


def with_start(run: RunRecord, start: Start) -> RunRecord:
    """Returns the run without the phases that the start stands in for."""
    phases = {name: stage for name, stage in run.phases.items() if stage >= start.stage}
    return dataclasses.replace(run, start=start, phases=phases)


def require_same_model(source: Path, theirs: RunRecord, run: RunRecord) -> None:
    """Refuses weights that do not fit."""
    if theirs.architecture != run.architecture:
        raise UserError(
            f"the weights of {source} are another model's; to fine-tune them, give its preset "
            f"({theirs.preset}) and its sizes, and data of {theirs.architecture.points} points and "
            f"{theirs.architecture.picture_size} pixels"
        )
