"""Writes a SavedModel that needs nothing but TensorFlow."""

from pathlib import Path

import tensorflow as tf

from ssl_net.files.atomic import write_text
from ssl_net.inference.predictor import Predictor
from ssl_net.preprocessing.framing import frame


def export(predictor: Predictor, out: Path) -> None:
    """Writes the SavedModel, and a description of its weights, into the new folder `out`."""

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        size = predictor.picture_size
        framed = tf.TensorSpec([size, size, 4], tf.float32)
        pictures = tf.map_fn(lambda image: frame(image, size), images, fn_output_signature=framed)
        return predictor.outputs(pictures)

    images = tf.TensorSpec([None, None, None, 4], tf.uint8, name="images")
    module = tf.Module()
    module.__call__ = tf.function(serve, input_signature=[images], autograph=False)
    signature = module.__call__.get_concrete_function()
    # The variables that only training reads are left out.
    module.weights = list(signature.variables)
    try:
        tf.saved_model.save(module, str(out), signatures=signature)
    except tf.errors.OpError as error:
        raise OSError(f"cannot write the SavedModel: {error.message}") from error
    write_text(out / "weights.txt", predictor.description + "\n")
