"""Make a data set from a folder of meshes, or from generated shapes.

ssl-net prepare --meshes=DIR [--split_file=models.csv] --out=x.h5
ssl-net prepare --procedural=N --out=x.h5
"""

import functools
from pathlib import Path

from absl import flags

from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.settings import SPLITS

_MOST_SHAPES, _MOST_VIEWS = 1_000_000, 1000


def define(values: flags.FlagValues) -> None:
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    text("meshes", None, "A folder of <category>/<id>.<ext>, with +y up and the front to +x.")
    text("split_file", None, "A CSV file with the columns category, id and split.")
    number("procedural", None, "How many shapes to generate.", 3, _MOST_SHAPES)
    text("out", None, "The HDF5 file to write.")
    number("views", 24, "Views of each model.", 1, _MOST_VIEWS)
    number("seed", 0, "Of the cameras, the samples and the generated shapes.")
    flags.DEFINE_bool("overwrite", False, "Replace --out if it exists.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    if (values.meshes is None) == (values.procedural is None):
        raise UserError("give either --meshes=DIR or --procedural=N")
    if values.split_file and not values.meshes:
        raise UserError("--split_file goes with --meshes")
    if not values.out:
        raise UserError("give --out, the HDF5 file to write")
    out = Path(values.out).expanduser()
    if out.is_dir():
        raise UserError(f"--out must name a file, and {out} is a folder")
    if out.exists() and not values.overwrite:
        raise UserError(f"{out} exists; give another --out, or --overwrite")

    from ssl_net.data.mesh_folder import shapes_in
    from ssl_net.data.procedural import generated_shapes
    from ssl_net.data.store import GENERATED, Store

    if values.procedural:
        source, shapes = GENERATED, generated_shapes(values.procedural, values.seed)
    else:
        split_file = Path(values.split_file).expanduser() if values.split_file else None
        source, shapes = "meshes", shapes_in(Path(values.meshes).expanduser(), split_file)

    start_tensorflow()
    from ssl_net.data.prepare import prepare

    prepare(shapes, out, source, values.views, values.seed)
    with Store(out) as store:
        print(f"Wrote {store.describe()}")
        print("Models:", ", ".join(f"{(store.splits == split).sum()} {split}" for split in SPLITS))
