"""Decides which model and phases a command works with, before its flags change them."""

import dataclasses
from pathlib import Path
from typing import Any

from ssl_net import models
from ssl_net.data.store import Store
from ssl_net.models.importing import is_import_name
from ssl_net.runs.phase_folder import PhaseFolder
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import STAGES, Preset


def fitted(preset: Preset, store: Store) -> Preset:
    """Returns a preset with the data's sizes, and with the losses that its labels allow."""
    given, count = preset, len(store.unlabelled)
    preset = models.suited_to(preset, store.has_cameras, has_unlabelled=count > 0)
    if preset != given and not store.has_cameras:
        print(f"{store.path} has no cameras, so the pose net and the silhouette loss are left out")
    if count:
        is_used = any(phase.bare_pictures for phase in preset.phases)
        use = "learns from" if is_used else "cannot learn from"
        advice = "" if is_used else "; small does, if the other objects have cameras"
        print(f"{preset.name} {use} the pictures of {count} objects with no cloud{advice}")
    sizes = preset.architecture.for_data(store.points, store.picture_size)
    return dataclasses.replace(preset, architecture=sizes)


def as_begun(preset: Preset, run_dir: Path, recorded: RunRecord, restart: int | None) -> Preset:
    """Returns the preset as a run began with it, so that retuning a preset strands no run.

    The stages from `restart` on take today's settings. A preset from the user's own file is theirs
    to edit, so it is returned as it is now, and a difference from the run is refused later.
    """
    has_begun = any(run_dir.glob("phases/*/phase.json"))
    is_same = recorded.preset == preset.name and not is_import_name(preset.name)
    if not (has_begun and is_same) or restart == STAGES[0]:
        return preset
    # Formats 1 and 2 recorded only the phases that had begun.
    begun = tuple(PhaseFolder(run_dir, p.name).saved_phase() or p for p in preset.phases)
    plan = recorded.plan or Preset(preset.name, recorded.architecture, begun)
    kept = [phase for phase in plan.phases if restart is None or phase.stage < restart]
    anew = [phase for phase in preset.phases if restart and phase.stage >= restart]
    plan = dataclasses.replace(plan, phases=(*kept, *anew))
    if recorded.plan and plan != preset:
        print(
            f"The preset {preset.name} has changed since {run_dir} began, and the run keeps its "
            "own settings; --stage=1 --restart takes the new ones"
        )
    return plan


def own_sizes(recorded: RunRecord) -> dict[str, Any]:
    """Returns the sizes that flags gave to a run, which later commands need not repeat."""
    sizes = vars(recorded.architecture)
    # Formats 1 and 2 had one such flag.
    planned = vars(recorded.plan.architecture) if recorded.plan else sizes | {"image_encoder": ""}
    return {name: value for name, value in sizes.items() if value != planned[name]}
