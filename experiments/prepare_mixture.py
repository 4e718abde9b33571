"""Make the shipped model's data: reshaped copies of training meshes, and generated shapes.

  python experiments/prepare_mixture.py --meshes=open-shapes,extra-shapes --out=mixture.h5

Each folder holds <category>/<id>.<ext>, with +y up and the front to +x, and a models.csv of splits.
If it is stopped, the same command goes on from where it was. If --out exists, it is left alone.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import inspect
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError

_VALIDATION_VIEWS = 24


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("meshes", [], "The folders, with commas between them.", flag_values=values)
    flags.DEFINE_string("out", None, "The HDF5 file to write.", flag_values=values)
    flags.DEFINE_float("share", 1.0, "Of the usual number of shapes.", 0, flag_values=values)


def run(values: flags.FlagValues) -> None:
    from lib.mixture import mixture_source
    from ssl_net.data.rendering.shapes import Shots
    from ssl_net.data.sources.mesh_folder import mesh_source
    from ssl_net.data.workers import Workers
    from ssl_net.geometry.frames import Axes

    if not (values.meshes and values.out):
        raise UserError("give --meshes and --out")
    out = Path(values.out).expanduser()
    if not out.exists():
        folders = [
            mesh_source(folder, folder / "models.csv", Axes(), Shots(_VALIDATION_VIEWS), seed=0)
            for folder in (Path(text).expanduser() for text in values.meshes)
        ]
        with Workers() as workers:
            start_tensorflow()
            from ssl_net.data.preparation import prepare

            prepare(mixture_source(folders, seed=0, share=values.share), out, workers)
    inspect.show(out, out.parent)


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
