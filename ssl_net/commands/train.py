"""Train one stage or all three, resuming where the run stopped.

  ssl-net train --stage=1|2|3|all --data=x.h5 --run_dir=DIR [--preset=NAME]

A run remembers its data, preset, seed and image encoder, so later stages need only --run_dir.
"""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import flags

from ssl_net import presets
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import read_run
from ssl_net.settings import STAGES, Phase, Preset

_PARSERS: dict[Any, Callable[[str], Any]] = {
    bool: flags.BooleanParser().parse,
    int: int,
    float: float,
    str: str,
}
_SETTABLE = {
    field.name: field.type
    for field in dataclasses.fields(Phase)
    if field.type in _PARSERS and field.default is not dataclasses.MISSING
}


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    names = ", ".join(presets.PRESETS)
    stages = [*map(str, STAGES), "all"]
    flags.DEFINE_enum("stage", "all", stages, "Which to train.", flag_values=values)
    text("data", None, "A data set from `ssl-net prepare`.")
    text("run_dir", None, "The run folder. (default: runs/<data>-<preset>)")
    text("preset", None, f"One of {names}. (default: paper on ShapeNet, else small)")
    number("seed", None, "Of the first weights and the batches. (default: 0)")
    text("init_from", None, "Another run, whose matching phases are adopted instead of trained.")
    text("image_encoder", None, "module:Class of a Keras layer to replace E_I^2's convolutions.")
    number("steps", None, "The length of each phase, in place of the preset's.", lower_bound=1)
    number("batch_size", None, "For each phase, in place of the preset's.", lower_bound=1)
    flags.DEFINE_float(
        "learning_rate", None, "For each phase, in place of the preset's.", flag_values=values
    )
    flags.DEFINE_multi_string(
        "set",
        [],
        f"PHASE.SETTING=VALUE, as often as needed. The settings: {', '.join(_SETTABLE)}.",
        flag_values=values,
    )
    flags.DEFINE_bool(
        "restart",
        False,
        "Move this stage and later ones to <run_dir>/replaced, and train it anew.",
        flag_values=values,
    )


def run(values: flags.FlagValues) -> None:
    run_dir = _run_dir(values)
    recorded = read_run(run_dir)
    chosen: dict[str, Any] = {"data": None, "preset": None, "seed": 0, "image_encoder": ""}
    if recorded:
        chosen.update(vars(recorded), image_encoder=recorded.architecture.image_encoder)
    chosen.update({name: values[name].value for name in values if values[name].present})
    if not chosen["data"]:
        raise UserError(f"{run_dir} holds no run yet, so give --data")
    name = chosen["preset"] or _default_preset(chosen["data"])
    preset = _adjusted_preset(presets.find_preset(name), values)
    sizes = dataclasses.replace(preset.architecture, image_encoder=chosen["image_encoder"])

    from ssl_net.data.store import Store

    with Store(Path(chosen["data"]).expanduser()) as store:
        start_tensorflow()
        from ssl_net.training.stages import train

        train(
            dataclasses.replace(preset, architecture=sizes),
            store,
            run_dir,
            stages=STAGES if values.stage == "all" else (int(values.stage),),
            seed=chosen["seed"],
            init_from=Path(values.init_from).expanduser() if values.init_from else None,
            restart=values.restart,
        )


def _run_dir(values: flags.FlagValues) -> Path:
    if values.run_dir:
        return Path(values.run_dir).expanduser()
    if not values.data:
        raise UserError("give --data to start a run, or --run_dir to go on with one")
    return Path("runs", f"{Path(values.data).stem}-{values.preset or _default_preset(values.data)}")


def _default_preset(data: str) -> str:
    from ssl_net.data.store import Store

    with Store(Path(data).expanduser()) as store:
        return "paper" if store.is_shapenet else "small"


def _adjusted_preset(preset: Preset, values: flags.FlagValues) -> Preset:
    shared = ("steps", "batch_size", "learning_rate")
    every_phase = {name: values[name].value for name in shared if values[name].present}
    by_phase: dict[str, dict[str, Any]] = {phase.name: {} for phase in preset.phases}
    for assignment in values.set:
        target, _, text = assignment.partition("=")
        phase, _, setting = target.partition(".")
        if phase not in by_phase:
            raise UserError(f"--set={assignment}: the phases are {', '.join(by_phase)}")
        if setting not in _SETTABLE:
            raise UserError(f"--set={assignment}: the settings are {', '.join(_SETTABLE)}")
        try:
            by_phase[phase][setting] = _PARSERS[_SETTABLE[setting]](text)
        except ValueError as error:
            raise UserError(f"--set={assignment}: {error}") from error
        if setting == "epochs":
            by_phase[phase].setdefault("steps", 0)
    return presets.adjusted(preset, every_phase, **by_phase)
