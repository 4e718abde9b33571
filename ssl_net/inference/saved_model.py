"""Writes a SavedModel that needs nothing but TensorFlow."""

from pathlib import Path

import keras
import tensorflow as tf

from ssl_net.files.atomic import write_text
from ssl_net.inference.keras_network import KerasNetwork
from ssl_net.preprocessing.framing import placement


def export(network: KerasNetwork, out: Path) -> None:
    """Writes the SavedModel, and a description of its weights, into the new folder `out`."""

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        size = network.picture_size
        framed = tf.TensorSpec([size, size, 4], tf.float32)
        pictures = tf.map_fn(lambda image: _frame(image, size), images, fn_output_signature=framed)
        return network.outputs(pictures)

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
    write_text(out / "weights.txt", network.description + "\n")


def _frame(cutout: tf.Tensor, size: int) -> tf.Tensor:
    """Does what `framing.frame` does, with operations that a SavedModel can hold."""
    is_object = cutout[..., 3] > 127
    rows, columns = (tf.where(tf.reduce_any(is_object, axis))[:, 0] for axis in (1, 0))
    tf.debugging.assert_positive(tf.size(rows), "a picture is transparent all over")
    crop = tf.cast(cutout[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], tf.float32) / 255
    crop = tf.concat([crop[..., :3] * crop[..., 3:], crop[..., 3:]], axis=2)

    placed = placement(tf.cast(tf.shape(crop)[:2], tf.float32), size, False, keras.ops)
    corner, sides = (tf.cast(part, tf.int32) for part in placed)
    scaled = tf.image.resize(crop, sides, antialias=True)
    return tf.image.pad_to_bounding_box(scaled, corner[0], corner[1], size, size)
