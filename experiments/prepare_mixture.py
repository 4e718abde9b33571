"""Make the shipped model's data: reshaped copies of training meshes, and generated shapes.

  python experiments/prepare_mixture.py --meshes=open-shapes,extra-shapes --out=mixture.h5

Each folder holds <category>/<id>.<ext>, with +y up and the front to +x, and a models.csv of splits.
With --things, a folder whose meshes need have no front, it makes the second round's data.
If it is stopped, the same command goes on from where it was. If --out exists, it is left alone.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import inspect
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError
from ssl_net.settings import PHOTO_CAMERAS

_VALIDATION_VIEWS, _VALIDATION_SNAPSHOTS = 24, 8


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("meshes", [], "The folders, with commas between them.", flag_values=values)
    flags.DEFINE_string("things", None, "A folder of everyday things.", flag_values=values)
    flags.DEFINE_string("out", None, "The HDF5 file to write.", flag_values=values)
    flags.DEFINE_float("share", 1.0, "Of the usual number of shapes.", 0, flag_values=values)


def run(values: flags.FlagValues) -> None:
    from lib.everyday import everyday_source
    from lib.mixture import mixture_source
    from ssl_net.data.rendering.shapes import Shots
    from ssl_net.data.sources.mesh_folder import mesh_source
    from ssl_net.data.sources.source import Source
    from ssl_net.data.workers import Workers
    from ssl_net.geometry.frames import Axes

    def meshes_in(text: str, shots: Shots) -> Source:
        folder = Path(text).expanduser()
        return mesh_source(folder, folder / "models.csv", Axes(), shots, seed=0)

    if not (values.meshes and values.out):
        raise UserError("give --meshes and --out")
    out = Path(values.out).expanduser()
    if not out.exists():
        folders = [meshes_in(folder, Shots(_VALIDATION_VIEWS)) for folder in values.meshes]
        if values.things:
            things = meshes_in(values.things, Shots(_VALIDATION_SNAPSHOTS, PHOTO_CAMERAS))
            source = everyday_source(things, folders, seed=0, share=values.share)
        else:
            source = mixture_source(folders, seed=0, share=values.share)
        with Workers() as workers:
            start_tensorflow()
            from ssl_net.data.preparation import prepare

            prepare(source, out, workers)
    inspect.show(out, out.parent)


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
