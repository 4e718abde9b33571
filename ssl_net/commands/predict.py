"""Turn photographs into point clouds or meshes.

  ssl-net predict photo.jpg --out=cloud.ply [--point=X,Y | --box=L,T,R,B | --mask=FILE] [--preview]
  ssl-net predict photo.jpg --out=print.stl --size=12cm
  ssl-net predict photos/ more.heic --out=clouds [--format=glb]

The main object is found by itself, and --point or --box picks another. The pose and the confidence
go to <cloud>.json.
"""

import functools
import sys
from pathlib import Path

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import without_native_logs
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import SHIPPED, require_run

_MOST_UNCOMPILED, _MOST_WITHOUT_BAR = 64, 16


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    choice = functools.partial(flags.DEFINE_enum, flag_values=values)
    text("out", None, "A .ply, .xyz, .npy, .glb, .obj or .stl file, or a folder.")
    text("format", None, "Of the files in a folder: ply, xyz, npy, glb, obj or stl. (default: ply)")
    meshes = "Write a closed surface in place of the points. OBJ and STL always hold one."
    flags.DEFINE_bool("mesh", False, meshes, flag_values=values)
    text("size", None, "The longest side, such as 45cm, or the height, such as height:0.9m.")
    text(
        "mask", None, "A picture, white on the object; or a folder of them, named as the pictures."
    )
    text("box", None, "LEFT,TOP,RIGHT,BOTTOM around the object, in pixels of the upright picture.")
    text("point", None, "X,Y on the object, likewise.")
    frames = "object: +y up, front +x. camera: x right, y down, z ahead."
    choice("frame", "object", ["object", "camera"], frames)
    # As a switch, it may stand alone, and never takes the next argument for its value.
    previews = "Alone, a PNG beside each cloud. Also =html, =FILE.png or =FILE.html."
    flags.DEFINE_flag(
        flags.Flag(flags.ArgumentParser(), None, "preview", None, previews, boolean=True), values
    )
    trained_run.define_run_dir(values, default=SHIPPED.name)
    flags.DEFINE_bool(
        "overwrite", False, "Replace files that it did not write.", flag_values=values
    )


def run(values: flags.FlagValues, *images: str) -> None:
    from tqdm import tqdm

    from ssl_net.inference.bulk import Choices, predict_all
    from ssl_net.inference.outputs import plan
    from ssl_net.inference.predictor import Predictor
    from ssl_net.inference.saving import as_size
    from ssl_net.preprocessing.photographs import as_box, as_point
    from ssl_net.progress import progress_bar

    if not values.out:
        raise UserError("give --out, a file such as cloud.ply, or a folder")
    size = None if values.size is None else as_size(values.size)
    box = None if values.box is None else as_box(values.box.split(","))
    point = None if values.point is None else as_point(values.point.split(","))
    choices = Choices(box, point, values.frame, size, values.overwrite)
    mask = None if values.mask is None else Path(values.mask).expanduser()
    preview = {"true": "png", "false": None}.get(values.preview, values.preview)
    places = [Path(image).expanduser() for image in images]
    tasks = plan(places, mask, values.out, values.format, preview, values.mesh)
    run_dir = trained_run.named_run_dir(values)
    require_run(run_dir)

    @functools.cache
    def predictor() -> Predictor:
        loaded = trained_run.load_predictor(run_dir, compiled=len(tasks) > _MOST_UNCOMPILED)
        tqdm.write(f"Weights: {loaded.description}")
        return loaded

    failures, has_bar = 0, len(tasks) > _MOST_WITHOUT_BAR
    with without_native_logs():
        outcomes = predict_all(tasks, predictor, choices)
        with progress_bar("predict", len(tasks), "picture", is_shown=has_bar) as bar:
            for outcome in outcomes:
                if not isinstance(outcome, UserError):
                    task, warnings = outcome
                    tqdm.write(f"{task.picture}: {', '.join(map(str, task.outputs))}")
                    sys.stdout.flush()
                    for warning in warnings:
                        tqdm.write(f"warning: {task.picture}: {warning}", sys.stderr)
                elif len(tasks) == 1:
                    raise outcome
                else:
                    failures += 1
                    tqdm.write(f"skipped: {outcome}", sys.stderr)
                bar.update()
    if failures:
        raise UserError(f"{failures} of {len(tasks)} pictures were skipped, as listed above")
