"""Make a data set from ShapeNet, from a folder of meshes, or from generated shapes.

  ssl-net prepare --renderings=DIR [--shapes=DIR] --out=x.h5
  ssl-net prepare --meshes=DIR [--split_file=models.csv] --out=x.h5
  ssl-net prepare --procedural=N --out=x.h5

If it is stopped, the same command goes on from where it was.
"""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.commands import inspect
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.settings import MOST_VIEWS, PHOTO_CAMERAS, SHAPENET_CAMERAS

if TYPE_CHECKING:
    from ssl_net.data.sources.base import Source
    from ssl_net.data.workers import Workers

_MOST_SHAPES = 1_000_000
# The flags that each source takes, beside --out, --seed and --overwrite.
_SOURCES = {
    "meshes": ("split_file", "up", "front", "views", "cameras"),
    "renderings": ("shapes", "split_file", "up", "front"),
    "procedural": ("views", "cameras"),
}


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    text("renderings", None, "3D-R2N2's ShapeNetRendering, or Occupancy Networks' folder.")
    text("shapes", None, "3D-LMNet's clouds, ShapeNetCore v1 or v2, or Occupancy Networks' folder.")
    text(
        "meshes", None, "A folder of <category>/<id>.<ext> or <id>.<ext>: OBJ, PLY, OFF, STL, GLB."
    )
    text(
        "split_file", None, "CSV with the columns category, id and split; or a list of 3D-LMNet's."
    )
    text("up", None, "The shapes' upward axis, such as +z. (default: +y, or the published form's)")
    text("front", None, "The axis that they face. (default: +x, or the published form's)")
    number("procedural", None, "How many shapes to generate.", 3, _MOST_SHAPES)
    text("out", None, "The HDF5 file to write.")
    number("views", 24, "Views to render of each model.", 1, MOST_VIEWS)
    cameras = "As in ShapeNet's renderings, or with a photograph's heights, lenses and lighting."
    flags.DEFINE_enum(
        "cameras", SHAPENET_CAMERAS, [SHAPENET_CAMERAS, PHOTO_CAMERAS], cameras, flag_values=values
    )
    number("seed", 0, "Of the cameras, the samples and the generated shapes.")
    flags.DEFINE_bool("overwrite", False, "Replace --out if it exists.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    _check_flags(values)
    out = Path(values.out).expanduser()
    if out.is_dir():
        raise UserError(f"--out must name a file, and {out} is a folder")
    if out.exists() and not values.overwrite:
        raise UserError(f"{out} exists; give another --out, or --overwrite")

    from ssl_net.data.workers import Workers

    with Workers() as workers:
        if values.renderings is None:
            source = _shapes_to_render(values)
            print(f"Found {source.found}")
        else:
            source = _checked_renderings(values, out, workers)
        start_tensorflow()
        from ssl_net.data.preparation import prepare

        prepare(source, out, workers)
    inspect.show(out, out.parent)
    if values.meshes:
        print("If the models do not stand upright on it, prepare them again with --up and --front.")


def _check_flags(values: flags.FlagValues) -> None:
    given = [name for name in _SOURCES if values[name].present]
    if len(given) != 1:
        raise UserError("give either --meshes=DIR, --renderings=DIR or --procedural=N")
    for name in values:
        takers = [source for source, names in _SOURCES.items() if name in names]
        if values[name].present and takers and given[0] not in takers:
            raise UserError(f"--{name} goes with --{' or --'.join(takers)}")
    if not values.out:
        raise UserError("give --out, the HDF5 file to write")


def _folder(values: flags.FlagValues, flag: str) -> Path:
    text = getattr(values, flag)
    folder = Path(text).expanduser()
    if not (text and folder.is_dir()):
        advice = "; unpack it, and name the folder" if folder.is_file() else ""
        raise UserError(f"there is no folder of {flag} at {text}{advice}")
    return folder


def _split_file(values: flags.FlagValues) -> Path | None:
    return Path(values.split_file).expanduser() if values.split_file else None


def _shapes_to_render(values: flags.FlagValues) -> "Source":
    from ssl_net.data.rendering.shapes import Shots
    from ssl_net.data.sources.mesh_folder import mesh_source
    from ssl_net.data.sources.procedural import generated_source
    from ssl_net.data.sources.shapenet import core_source
    from ssl_net.geometry.frames import Axes

    shots = Shots(values.views, values.cameras)
    if values.procedural:
        return generated_source(values.procedural, shots, values.seed)
    folder, turn = _folder(values, "meshes"), (values.up, values.front)
    core = core_source(folder, _split_file(values), turn, shots, values.seed)
    return core or mesh_source(
        folder, _split_file(values), Axes().overridden(*turn), shots, values.seed
    )


def _checked_renderings(values: flags.FlagValues, out: Path, workers: "Workers") -> "Source":
    from ssl_net.data.sources.axes_check import judge_frames, try_frames
    from ssl_net.data.sources.shapenet import renderings_source

    renderings = _folder(values, "renderings")
    shapes = None if values.shapes is None else _folder(values, "shapes")
    turn = (values.up, values.front)
    source, axes = renderings_source(renderings, shapes, _split_file(values), turn, values.seed)
    print(f"Found {source.found}")
    trials = try_frames(source.recipes, axes, workers)
    is_right, finding = judge_frames(trials, axes)
    if not is_right:
        from ssl_net.plots.contact_sheet import tiles_of_trials

        title = f"Not prepared: {source.found}"
        advice = inspect.write_trial_sheet(out, tiles_of_trials(trials), title)
        raise UserError(f"{finding}; {advice}")
    print(f"Frame: {finding}")
    return source
