"""Score two cloud or mesh files against each other.

  ssl-net distance A B [--align] [--json]

A file is PLY, OBJ, OFF, STL or GLB; a NumPy array; or rows of x, y and z in a .xyz, .pts, .txt,
.csv or .tsv file. A mesh's surface is sampled evenly.
"""

import json
from pathlib import Path

from absl import flags

from ssl_net.commands.runner import start_tensorflow


def define(values: flags.FlagValues) -> None:
    protocol = "Follow the paper's protocol, with A as the prediction: normalise, sample, ICP."
    flags.DEFINE_bool("align", False, protocol, flag_values=values)
    flags.DEFINE_bool("json", False, "Print JSON.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "Of the samples.", flag_values=values)


def run(values: flags.FlagValues, *files: str) -> None:
    from ssl_net.files.clouds import read_cloud_or_mesh
    from ssl_net.geometry.mesh import Mesh

    a, b = shapes = [read_cloud_or_mesh(Path(file).expanduser()) for file in files]
    start_tensorflow()
    import tensorflow as tf

    from ssl_net.evaluation import comparison

    compare = comparison.by_the_protocol if values.align else comparison.as_they_are
    # A GPU is fast on batches, and slow on one large pair.
    with tf.device("CPU:0"):
        sizes, figures = compare(a, b, values.seed)
    inputs = {
        name: {"file": file, "kind": "mesh" if isinstance(shape, Mesh) else "cloud", "points": size}
        for name, file, shape, size in zip("ab", files, shapes, sizes, strict=True)
    }
    if values.json:
        content = {name: figure.value for name, figure in figures.items()}
        conventions = {name: figure.convention for name, figure in figures.items()}
        rest = {"aligned": values.align, "seed": values.seed, "conventions": conventions}
        print(json.dumps({**content, **inputs, **rest}, indent=2))
        return

    for name, about in inputs.items():
        print(
            f"{name.upper()}: {about['file']} (a {about['kind']}; {about['points']} points scored)"
        )
    if values.align:
        print("Each is scaled to a longest side of 1, and the two are aligned by ICP.\n")
    else:
        print("In the files' own frames and units.\n")
    for name, (value, convention) in figures.items():
        print(f"{name:<17}{'none' if value is None else f'{value:.6g}':<13}{convention}")
