"""Score two cloud or mesh files against each other.

  ssl-net distance A B [--align] [--json]
  ssl-net distance A B --thresholds=0.01,0.02 [--metrics=all] [--points=N] [--align --noicp]

A file is PLY, OBJ, OFF, STL or GLB; a NumPy array; or rows of x, y and z in a .xyz, .pts, .txt,
.csv or .tsv file. A mesh's surface is sampled evenly.
"""

import json
from pathlib import Path

from absl import flags

from ssl_net.commands import protocol_flags
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.evaluation.metrics import DISTANCES, columns_of


def define(values: flags.FlagValues) -> None:
    text = "Score as `evaluate` does, by default by the paper's protocol: normalise, sample, ICP."
    flags.DEFINE_bool("align", False, text, flag_values=values)
    protocol_flags.define(
        values,
        metrics=f"{','.join(DISTANCES)}; with --align, cd,emd,fscore",
        points="a cloud's own; with --align, 1024",
        unit="in the files' units or, with --align, as shares of the longest side",
    )
    flags.DEFINE_bool("json", False, "Print JSON.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "The seed of the samples.", flag_values=values)


def run(values: flags.FlagValues, *files: str) -> None:
    from ssl_net.files.clouds import read_cloud_or_mesh
    from ssl_net.geometry.mesh import Mesh

    if values["icp"].present and values.icp and not values.align:
        raise UserError("--icp goes with --align")
    columns = columns_of(*protocol_flags.chosen_metrics(values, list(DISTANCES)))
    a, b = shapes = [read_cloud_or_mesh(Path(file).expanduser()) for file in files]
    start_tensorflow()
    import tensorflow as tf

    from ssl_net.evaluation import comparison

    # A GPU is fast on batches, and slow on one large pair.
    with tf.device("CPU:0"):
        if values.align:
            protocol = protocol_flags.chosen_protocol(values)
            sizes, found = comparison.by_the_protocol(a, b, values.seed, protocol)
            described = protocol.describe()
        else:
            sizes, found = comparison.as_they_are(a, b, values.seed, columns, values.points)
            described = "none (the files' own frames and units, no ICP)"
    inputs = {
        name: {"file": file, "kind": "mesh" if isinstance(shape, Mesh) else "cloud", "points": size}
        for name, file, shape, size in zip("ab", files, shapes, sizes, strict=True)
    }
    if values.json:
        content = {name: measurement.value for name, measurement in found.items()}
        conventions = {name: measurement.convention for name, measurement in found.items()}
        settings = {"aligned": values.align, "protocol": described, "seed": values.seed}
        print(json.dumps({**content, **inputs, **settings, "conventions": conventions}, indent=2))
        return

    for name, about in inputs.items():
        print(
            f"{name.upper()}: {about['file']} (a {about['kind']}; {about['points']} points scored)"
        )
    print(f"Protocol: {described}. A is the prediction, and B the target.\n")
    width = max(15, *map(len, found)) + 2
    for name, (value, convention) in found.items():
        print(f"{name:<{width}}{'none' if value is None else f'{value:.6g}':<13}{convention}")
