"""Times prediction beside Keras' `model.predict` on the same network, and the whole command.

python benchmarks/predict.py [--run_dir=DIR]

Ours also finds, crops and scales the object. Keras is given pictures that are framed already.
"""

import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import flags
from PIL import Image

import ssl_net
from ssl_net import seeds
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.rendering.shapes import in_project_frame
from ssl_net.data.sources.procedural import generate
from ssl_net.files.tables import format_rows
from ssl_net.geometry.camera import random_cameras
from ssl_net.geometry.frames import Axes

_BATCHES = (1, 32, 512)


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """Returns the median time of `work` in milliseconds, after one call to warm up."""
    work()
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def views_of_a_chair(count: int) -> np.ndarray:
    """Returns random views of a generated chair as uint8 RGBA (count, 137, 137, 4)."""
    rng = seeds.stream("benchmark")
    renderer = Renderer(in_project_frame(generate("chair", 0, 0), Axes()))
    return np.stack(
        [
            renderer.render(*pose, studio(rng))
            for pose in zip(*random_cameras(count, rng), strict=True)
        ]
    )


def time_calls(run_dir: Path, views: np.ndarray) -> None:
    import tensorflow as tf
    from limits import share_of_product_rate

    from ssl_net.inference.keras_network import KerasNetwork

    predictor, network = ssl_net.load(run_dir), KerasNetwork(run_dir)
    print(f"Weights: {predictor.description}\n")

    def row(count: int) -> list[str]:
        framed = predictor.predict(views[:count]).pictures
        repeats = max(3, 100 // count)
        ours = milliseconds(lambda: predictor.predict(views[:count]), repeats)
        keras = milliseconds(lambda: network.model.predict(framed, verbose=0), repeats)
        graph = tf.function(network.outputs).get_concrete_function(framed).graph
        limit = share_of_product_rate(graph, ours / 1000)
        return [str(count), f"{ours:.1f} ms", f"{keras:.1f} ms", f"{keras / ours:.2f}x", limit]

    header = ["pictures", "ours", "model.predict", "ratio", "our arithmetic"]
    print(format_rows([header, *map(row, _BATCHES)], has_total=False))


def time_command(run_dir: Path, view: np.ndarray) -> None:
    def python(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return milliseconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)

    photograph = Image.new("RGB", (4000, 3000), "#e8e4da")
    large = Image.fromarray(view).resize((3000, 3000))
    photograph.paste(large, (500, 0), large)
    with tempfile.TemporaryDirectory() as folder:
        photograph.save(f"{folder}/photo.jpg", quality=92)
        arguments = (f"{folder}/photo.jpg", f"--run_dir={run_dir}", f"--out={folder}/cloud.ply")
        whole = python("-m", "ssl_net", "predict", *arguments)
    bare = python("-c", "import tensorflow")
    print(f"\nThe command on 12 megapixels: {whole / 1000:.2f} s")
    print(f"Importing TensorFlow alone:   {bare / 1000:.2f} s")


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values, default="shipped")


def run(values: flags.FlagValues) -> None:
    run_dir, views = trained_run.named_run_dir(values), views_of_a_chair(max(_BATCHES))
    start_tensorflow()
    time_calls(run_dir, views)
    time_command(run_dir, views[0])


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
