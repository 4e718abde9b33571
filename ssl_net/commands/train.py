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
from ssl_net.runs.run_folder import named_run, read_run, require_run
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
    text(
        "preset",
        None,
        f"One of {names}. (default: paper on ShapeNet, else small; plus for photo cameras)",
    )
    number("seed", None, "Of the first weights and the batches. (default: 0)")
    text(
        "init_from",
        None,
        "Another run, or shipped. On the same data, its matching phases are adopted instead of "
        "trained; on other data, its weights are fine-tuned.",
    )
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
    switch = functools.partial(flags.DEFINE_bool, flag_values=values)
    switch(
        "restart", False, "Move this stage and later ones to <run_dir>/replaced, and train anew."
    )
    switch("extend", False, "Go on with the phases that --steps or --set now makes longer.")
    precisions = ["float32", "mixed_bfloat16"]
    by_device = "Of the convolutions. (default: bfloat16 if the device has it)"
    flags.DEFINE_enum("precision", None, precisions, by_device, flag_values=values)
    switch("xla", None, "Compile each step; --noxla does not. (default: on a single GPU)")
    switch("profile", False, "Trace five steps of each phase, for TensorBoard's Profile tab.")


def run(values: flags.FlagValues) -> None:
    init_from = named_run(values.init_from) if values.init_from else None
    chosen: dict[str, Any] = {"data": None, "preset": None, "seed": 0, "image_encoder": ""}
    if values.data:
        chosen.update(_defaults_for(Path(values.data).expanduser(), init_from))
    run_dir = _run_dir(values, chosen["preset"])
    if recorded := read_run(run_dir):
        if recorded.is_packed:
            raise UserError(f"{values.run_dir} cannot be trained in; give it as --init_from")
        chosen.update(vars(recorded), image_encoder=recorded.architecture.image_encoder)
    chosen.update({name: values[name].value for name in values if values[name].present})
    if not chosen["data"]:
        raise UserError(f"{run_dir} holds no run yet, so give --data")
    preset = _adjusted_preset(presets.find_preset(chosen["preset"]), values)
    sizes = dataclasses.replace(preset.architecture, image_encoder=chosen["image_encoder"])

    from ssl_net.data.store import Store

    with Store(Path(chosen["data"]).expanduser()) as store:
        start_tensorflow()
        from ssl_net.training.distributed import Cluster

        # Workers must meet before TensorFlow runs anything.
        cluster = Cluster()
        from ssl_net.training.stages import Job, train

        job = Job(
            dataclasses.replace(preset, architecture=sizes),
            run_dir,
            stages=STAGES if values.stage == "all" else (int(values.stage),),
            seed=chosen["seed"],
            init_from=init_from,
            restart=values.restart,
            extend=values.extend,
            precision=values.precision,
            xla=values.xla,
            profile=values.profile,
        )
        train(job, store, cluster)


def _run_dir(values: flags.FlagValues, default_preset: str) -> Path:
    if values.run_dir:
        return named_run(values.run_dir)
    if not values.data:
        raise UserError("give --data to start a run, or --run_dir to go on with one")
    return Path("runs", f"{Path(values.data).stem}-{values.preset or default_preset}")


def _defaults_for(data: Path, init_from: Path | None) -> dict[str, str]:
    """A new run's model: the one that it fine-tunes, if any."""
    from ssl_net.data.store import Store

    source = require_run(init_from) if init_from else None
    with Store(data) as store:
        if source and source.fingerprint != store.fingerprint:
            return {"preset": source.preset, "image_encoder": source.architecture.image_encoder}
        return {"preset": presets.default_name(store.is_shapenet, store.has_photo_cameras)}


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
