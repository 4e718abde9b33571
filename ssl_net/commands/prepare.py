"""Make a data set from ShapeNet, from meshes, from pictures and clouds, or from generated shapes.

  ssl-net prepare --renderings=DIR [--shapes=DIR] --out=x.h5
  ssl-net prepare --meshes=DIR [--split_file=models.csv] --out=x.h5
  ssl-net prepare --pairs=DIR [--split_file=models.csv] --out=x.h5
  ssl-net prepare --procedural=N --out=x.h5

For --pairs, each <category>/<id>/ holds one cloud.<ext> and any number of pictures. A picture a.jpg
has a transparent or plain background, or a mask a.mask.png. Cameras are optional. They go in
cameras.json, as {"a.jpg": {"K": 3 x 3, "R": 3 x 3, "t": 3}} by OpenCV's convention.
A folder with pictures and no cloud gives unlabelled images.

If it is stopped, the same command goes on from where it was.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.commands import inspect
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.settings import (
    CLOUD_POINTS,
    MOST_VIEWS,
    PHOTO_CAMERAS,
    SCORED_POINTS,
    SHAPENET_CAMERAS,
    Architecture,
)

if TYPE_CHECKING:
    from ssl_net.data.sources.axes_check import Trial
    from ssl_net.data.sources.source import Source
    from ssl_net.data.store import DataSizes
    from ssl_net.data.workers import Workers

_MOST_SHAPES, _MOST_POINTS = 1_000_000, 16_384
_LEAST_SIZE, _MOST_SIZE = 64, 256
# The flags that each source takes, beside --out, --points, --seed and --overwrite.
_SOURCES = {
    "meshes": ("split_file", "up", "front", "views", "cameras", "size"),
    "renderings": ("shapes", "split_file", "up", "front"),
    "pairs": ("split_file", "up", "front", "size", "ignore_cameras"),
    "procedural": ("views", "cameras", "size"),
}
_WITHOUT_CAMERAS = (
    "No cameras: train will leave out the pose net and the silhouette branch, which need them, "
    "and evaluate will report no pose error. Pictures are mirrored, zoomed and recoloured, "
    "but not stretched."
)
_MANY_LENSES = (
    "The cameras' distances differ too much for one lens, so each view is zoomed to its object. "
    "The paper's silhouette branch needs one lens: train the plus preset, or give --ignore_cameras."
)


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    text("renderings", None, "3D-R2N2's ShapeNetRendering, or Occupancy Networks' folder.")
    text("shapes", None, "3D-LMNet's clouds, ShapeNetCore v1 or v2, or Occupancy Networks' folder.")
    text(
        "meshes", None, "A folder of <category>/<id>.<ext> or <id>.<ext>: OBJ, PLY, OFF, STL, GLB."
    )
    text("pairs", None, "A folder of <category>/<id>/, each with cloud.<ext> and pictures.")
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
    number("points", CLOUD_POINTS, "Points in a training cloud.", SCORED_POINTS, _MOST_POINTS)
    side = "The side in pixels of the networks' input."
    number("size", Architecture.picture_size, side, _LEAST_SIZE, _MOST_SIZE)
    flags.DEFINE_bool("ignore_cameras", False, "Leave out the pairs' cameras.", flag_values=values)
    number("seed", 0, "Of the cameras, the samples and the generated shapes.")
    flags.DEFINE_bool("overwrite", False, "Replace --out if it exists.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    _check_flags(values)
    out = Path(values.out).expanduser()
    if out.is_dir():
        raise UserError(f"--out must name a file, and {out} is a folder")
    if out.exists() and not values.overwrite:
        raise UserError(f"{out} exists; give another --out, or --overwrite")

    from ssl_net.data.store import DataSizes
    from ssl_net.data.workers import Workers

    sizes = DataSizes(values.points, values.size)
    with Workers() as workers:
        if values.pairs is not None:
            source = _checked_pairs(values, sizes, out, workers)
        elif values.renderings is not None:
            source = _checked_renderings(values, out, workers)
        else:
            source = _shapes_to_render(values, sizes)
            print(f"Found {source.found}")
        start_tensorflow()
        from ssl_net.data.preparation import prepare

        prepare(source, out, workers, sizes)
    inspect.show(out, out.parent)
    if values.meshes or not source.has_cameras:
        print("If the models do not stand upright on it, prepare them again with --up and --front.")
    if not source.has_cameras:
        print(_WITHOUT_CAMERAS)


def _check_flags(values: flags.FlagValues) -> None:
    given = [name for name in _SOURCES if values[name].present]
    if len(given) != 1:
        raise UserError("give either --meshes=DIR, --pairs=DIR, --renderings=DIR or --procedural=N")
    if values["size"].present and given == ["renderings"]:
        raise UserError(
            "the published renderings have one size, so --size does not go with --renderings; "
            "to render ShapeNetCore at another, give it as --meshes"
        )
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


def _shapes_to_render(values: flags.FlagValues, sizes: "DataSizes") -> "Source":
    from ssl_net.data.rendering.shapes import Shots
    from ssl_net.data.sources.mesh_folder import mesh_source
    from ssl_net.data.sources.procedural import generated_source
    from ssl_net.data.sources.shapenet import core_source
    from ssl_net.geometry.frames import Axes

    shots = Shots(values.views, values.cameras, sizes)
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
    source, axes = renderings_source(
        renderings, shapes, _split_file(values), turn, values.seed, values.points
    )
    print(f"Found {source.found}")
    trials = try_frames(source.recipes, axes, workers)
    is_right, finding = judge_frames(trials, axes)
    if not is_right:
        raise _shown_on_a_sheet(finding, trials, source.found, out)
    print(f"Frame: {finding}")
    return source


def _checked_pairs(
    values: flags.FlagValues, sizes: "DataSizes", out: Path, workers: "Workers"
) -> "Source":
    from ssl_net.data.sources.pairs import camera_check, pairs_source
    from ssl_net.data.sources.pairs.folder import find_pairs
    from ssl_net.data.sources.pairs.reading import Reading
    from ssl_net.geometry.frames import Axes

    reading = Reading(Axes().overridden(values.up, values.front), sizes, values.seed)
    found = find_pairs(_folder(values, "pairs"), _split_file(values), values.ignore_cameras)
    print(f"Found {found}, taken as {reading.axes.flags}")
    if not found.has_cameras:
        return pairs_source(found, reading)

    sample = camera_check.sample_of(found.pairs)
    trials = camera_check.try_cameras(sample, reading, workers)
    is_right, finding = camera_check.judge_cameras(trials)
    if not is_right:
        raise _shown_on_a_sheet(finding, trials, str(found), out)
    # With a wrong --up all would still line up, but in pictures turned on their side.
    if not values.up and (up := camera_check.upward_axis(sample)) not in (None, reading.axes.up):
        raise UserError(
            f"the clouds' {up} axis is up in the pictures, not {reading.axes.up}; "
            f"give --up={up} and --front, or --up={reading.axes.up} if the cameras are tilted"
        )
    print(f"Cameras: {finding}")
    if (zoom := camera_check.common_zoom(trials)) is None:
        print(_MANY_LENSES)
    return pairs_source(found, reading._replace(zoom=zoom))


def _shown_on_a_sheet(finding: str, trials: Sequence["Trial"], found: str, out: Path) -> UserError:
    """Draws the models that were tried, and returns the error that points to the drawing."""
    from ssl_net.plots.contact_sheet import tiles_of_trials

    advice = inspect.write_trial_sheet(out, tiles_of_trials(trials), f"Not prepared: {found}")
    return UserError(f"{finding}; {advice}")
