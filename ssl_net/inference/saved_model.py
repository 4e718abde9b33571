"""Writes a SavedModel that needs nothing but TensorFlow."""

import tempfile
from pathlib import Path

import tensorflow as tf

from ssl_net.inference.predictor import Predictor
from ssl_net.preprocessing.framing import frame


def export(predictor: Predictor, out: Path) -> None:
    """`out` must be new or an empty folder, and appears only once it is whole."""

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        size = predictor.picture_size
        framed = tf.TensorSpec([size, size, 4], tf.float32)
        pictures = tf.map_fn(lambda image: frame(image, size), images, fn_output_signature=framed)
        return predictor.outputs(pictures)

    images = tf.TensorSpec([None, None, None, 4], tf.uint8, name="images")
    module = tf.Module()
    module.__call__ = tf.function(serve, input_signature=[images], autograph=False)
    signature = module.__call__.get_concrete_function()
    # Only those that prediction reads.
    module.weights = list(signature.variables)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-") as scratch:
        tf.saved_model.save(module, f"{scratch}/model", signatures=signature)
        Path(scratch, "model", "weights.txt").write_text(predictor.description + "\n", "utf-8")
        Path(scratch, "model").replace(out)
