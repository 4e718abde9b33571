"""The flags and the steps that the studies in `experiments/` share."""

import functools
from pathlib import Path

from absl import flags

from lib.designs import Design, against_the_first
from ssl_net import models
from ssl_net.commands.runner import Command, start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import named_run, require_run


def study_command(help_text: str | None, design: Design | None) -> Command:
    """Returns the command that trains, scores and reports a design, or else any --methods."""
    return Command(help_text, functools.partial(_define, design), functools.partial(_run, design))


def _define(design: Design | None, values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    text("data", None, "A data set from `ssl-net prepare`.")
    preset, methods = (design.preset, ",".join(design.methods)) if design else (None, None)
    by_data = "" if preset else " (default: paper on ShapeNet, else small)"
    text("preset", preset, f"To derive the variants from.{by_data}")
    flags.DEFINE_float(
        "schedule", 1.0, "The share of each phase's length to train.", flag_values=values
    )
    flags.DEFINE_list("seeds", "0,1,2", "Each variant is trained with each.", flag_values=values)
    flags.DEFINE_list("methods", methods, "Which to run.", flag_values=values)
    flags.DEFINE_enum("split", "test", ["val", "test"], "To score.", flag_values=values)
    text("init_from", None, "A run on the same data. Its matching phases are reused.")
    text(
        "run_dir",
        None,
        "For the runs and the results, and shared by all studies. "
        "(default: runs/<data>-<preset>-study-<schedule>)",
    )


def _run(design: Design | None, values: flags.FlagValues) -> None:
    from ssl_net.data.store import Store

    if not values.data:
        raise UserError("give --data, a data set from `ssl-net prepare`")
    if not 0 < values.schedule <= 100:
        raise UserError(f"--schedule must be above 0 and at most 100, not {values.schedule}")
    if not (values.seeds and all(seed.isdecimal() for seed in values.seeds)):
        raise UserError("--seeds takes whole numbers, such as 0,1,2")
    if design is None:
        if len(methods := list(dict.fromkeys(values.methods or ()))) < 2:
            raise UserError(
                "--methods takes the baseline and then others, such as full,my_file:IDEA"
            )
        design = against_the_first(methods)
    if not (values.methods and set(values.methods) <= set(design.methods)):
        raise UserError(f"--methods takes some of {','.join(design.methods)}")
    if "+" in (values.preset or ""):
        raise UserError("--preset takes no variant here; --methods chooses among them")
    names = [name for name in design.methods if name in values.methods]
    seeds = sorted(set(map(int, values.seeds)))
    init_from = named_run(values.init_from) if values.init_from else None

    with Store(Path(values.data).expanduser()) as store:
        store.models_in(values.split)
        if init_from and require_run(init_from).fingerprint != store.fingerprint:
            raise UserError(f"{init_from} was trained on other data, so nothing can be reused")
        start_tensorflow(trains=True)
        by_data = models.default_preset(store.is_shapenet, store.has_photo_cameras)
        preset = models.find_preset(values.preset or by_data)
        default = (
            f"runs/{store.path.stem}-{preset.name.replace(':', '.')}-study-{values.schedule:g}"
        )
        folder = Path(values.run_dir or default).expanduser()
        from ssl_net.training.distributed import Cluster

        # Workers must meet before TensorFlow runs anything.
        cluster = Cluster()
        from lib.conclusion import conclude
        from lib.study import Study

        study = Study(folder, store, preset, values.schedule, seeds, values.split, init_from)
        study.train(names, cluster)
        if cluster.is_chief:
            stem = folder / (design.name + ("" if values.split == "test" else f"-{values.split}"))
            print(f"\n{conclude(design, study, names, stem)}\n")
            print(f"Tables:  {stem}.txt (also .md, .tex and .json)")
            print(f"Figures: {stem}-scores.png, {stem}-clouds.png (also .pdf)")
