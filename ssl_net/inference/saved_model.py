"""Writes a SavedModel that needs nothing but TensorFlow."""

from pathlib import Path

import tensorflow as tf

from ssl_net.files.atomic import write_text
from ssl_net.geometry.camera import INPUT_SIZE
from ssl_net.inference.predictor import Predictor
from ssl_net.preprocessing.framing import frame


def export(predictor: Predictor, out: Path) -> None:
    """Writes the SavedModel, and a description of its weights, into the new folder `out`."""

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        framed = tf.TensorSpec([INPUT_SIZE, INPUT_SIZE, 4], tf.float32)
        return predictor.outputs(tf.map_fn(frame, images, fn_output_signature=framed))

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
