"""Train one stage or all three, resuming where the run stopped.

  ssl-net train --stage=1|2|3|all --data=x.h5 --run_dir=DIR [--preset=NAME]

A run remembers its data, preset, seed and sizes, so later stages need only --run_dir.
"""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import flags

from ssl_net import models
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
_WIDTHS = {
    "image_widths": "E_I^2's five levels",
    "silhouette_widths": "E_I^1's and D_I's five levels",
    "point_widths": "the point encoders' hidden layers",
    "point_decoder_widths": "D_P's hidden layers",
}
_WIDEST = 16384


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    names = ", ".join(models.PRESETS)
    stages = [*map(str, STAGES), "all"]
    flags.DEFINE_enum("stage", "all", stages, "Which to train.", flag_values=values)
    text("data", None, "A data set from `ssl-net prepare`.")
    text("run_dir", None, "The run folder. (default: runs/<data>-<preset>)")
    text(
        "preset",
        None,
        f"One of {names}, or your own as module:name. +VARIANT may follow, likewise. "
        "(default: paper on ShapeNet, else small; plus for photo cameras)",
    )
    number("seed", None, "Of the first weights and the batches. (default: 0)")
    text(
        "init_from",
        None,
        "Another run, or shipped. On the same data, its matching phases are reused instead of "
        "trained; on other data, its weights are fine-tuned.",
    )
    text(
        "image_encoder",
        None,
        "module:name of a Keras layer, or of a function that returns one, to replace E_I^2's "
        "convolutions.",
    )
    number("features", None, "The width of the latent vector.", 1, _WIDEST)
    for name, layers in _WIDTHS.items():
        flags.DEFINE_list(name, None, f"The widths of {layers}, with commas.", flag_values=values)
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
    switch("same_code", False, "Keep trained phases whose code has changed but computes the same.")
    precisions = ["float32", "mixed_bfloat16"]
    by_device = "Of the convolutions. (default: bfloat16 if the device has it)"
    flags.DEFINE_enum("precision", None, precisions, by_device, flag_values=values)
    switch("xla", None, "Compile each step; --noxla does not. (default: on a single GPU)")
    switch("profile", False, "Trace five steps of each phase, for TensorBoard's Profile tab.")


def run(values: flags.FlagValues) -> None:
    from ssl_net.data.store import Store

    init_from = named_run(values.init_from) if values.init_from else None
    run_dir = named_run(values.run_dir) if values.run_dir else None
    recorded = read_run(run_dir) if run_dir else None
    if recorded and recorded.is_packed:
        raise UserError(f"{values.run_dir} cannot be trained in; give it as --init_from")
    if not (data := values.data or (recorded and recorded.data)):
        if run_dir:
            raise UserError(f"{run_dir} holds no run yet, so give --data")
        raise UserError("give --data to start a run, or --run_dir to go on with one")

    with Store(Path(data).expanduser()) as store:
        source = require_run(init_from) if init_from else None
        tuned = source if source and source.fingerprint != store.fingerprint else None
        by_data = models.default_preset(store.is_shapenet, store.has_photo_cameras)
        name = values.preset or (tuned.preset if tuned else by_data)
        run_dir = run_dir or Path("runs", f"{store.path.stem}-{name.replace(':', '.')}")
        recorded = read_run(run_dir)
        # The user's own presets may import TensorFlow.
        start_tensorflow(trains=True)
        from ssl_net.training.distributed import Cluster

        # Workers must meet before TensorFlow runs anything.
        cluster = Cluster()
        from ssl_net.runs import plans
        from ssl_net.training.stages import Job, train

        stages = STAGES if values.stage == "all" else (int(values.stage),)
        name = recorded.preset if recorded and not values.preset else name
        plan = plans.fitted(models.find_preset(name), store)
        remembered = plans.own_sizes(lender) if (lender := recorded or tuned) else {}
        if recorded:
            plan = plans.as_begun(plan, run_dir, recorded, stages[0] if values.restart else None)
        elif tuned and tuned.preset == plan.name:
            remembered = vars(tuned.architecture.for_data(store.points, store.picture_size))
        job = Job(
            _adjusted_preset(_resized(plan, remembered, values), values),
            run_dir,
            stages,
            seed=values.seed if values.seed is not None else recorded.seed if recorded else 0,
            init_from=init_from,
            restart=values.restart,
            extend=values.extend,
            same_code=values.same_code,
            plan=plan,
            precision=values.precision,
            xla=values.xla,
            profile=values.profile,
        )
        train(job, store, cluster)


def _resized(preset: Preset, remembered: dict[str, Any], values: flags.FlagValues) -> Preset:
    names = [name for name in ("image_encoder", "features", *_WIDTHS) if values[name].present]
    sizes = {name: size for name, size in remembered.items() if hasattr(preset.architecture, name)}
    sizes |= {name: values[name].value for name in names}
    for name in names:
        if not hasattr(preset.architecture, name):
            raise UserError(f"--{name} does not go with the preset {preset.name}")
        if name in _WIDTHS:
            if not all(text.isdecimal() and 0 < int(text) <= _WIDEST for text in sizes[name]):
                raise UserError(f"--{name} takes whole numbers from 1 to {_WIDEST}, with commas")
            sizes[name] = tuple(map(int, sizes[name]))
    return dataclasses.replace(
        preset, architecture=dataclasses.replace(preset.architecture, **sizes)
    )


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
    return preset.adjusted(every_phase, **by_phase)
