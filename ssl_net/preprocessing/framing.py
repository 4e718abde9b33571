"""Scales a cut-out object, and places it as the networks saw objects in training.

`placement` decides where the object goes. TensorFlow resamples it for prediction, since an exported
model must hold that step. Pillow does so for data sets, whose workers do not load TensorFlow.
"""

from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ssl_net.geometry.camera import INPUT_SIZE, Viewport

if TYPE_CHECKING:
    import tensorflow as tf

# Seen from above, an object's near side is larger, so its outline sits below the middle.
_ROWS_BELOW_MIDDLE = 4


def placement(sides: Any, size: int, centred: bool, xp: ModuleType = np) -> tuple[Any, Any]:
    """Returns an object's top left corner (2,) and its sides (2,) in the networks' input.

    Args:
        sides: The object's height and width as floats (2,).
        size: The side of the networks' input.
        centred: Whether to put it exactly in the middle, as 3D-LMNet's Pix3D protocol does.
        xp: NumPy for arrays, or `keras.ops` for tensors.
    """
    viewport = Viewport(size)
    scaled = xp.maximum(xp.round(sides * viewport.object_side / xp.max(sides)), 1)
    lowered = 0 if centred else round(_ROWS_BELOW_MIDDLE * viewport.scale)
    return (size - scaled) // 2 + [lowered, 0], scaled


def frame(cutout: "tf.Tensor", size: int = INPUT_SIZE) -> "tf.Tensor":
    """Returns the networks' input, RGBA (size, size, 4) from 0 to 1 and on black.

    The cutout is uint8 RGBA (H, W, 4) with straight alpha.
    """
    import keras
    import tensorflow as tf

    is_object = cutout[..., 3] > 127
    rows, columns = (tf.where(tf.reduce_any(is_object, axis))[:, 0] for axis in (1, 0))
    tf.debugging.assert_positive(tf.size(rows), "a picture is transparent all over")
    crop = tf.cast(cutout[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], tf.float32) / 255
    crop = tf.concat([crop[..., :3] * crop[..., 3:], crop[..., 3:]], axis=2)

    placed = placement(tf.cast(tf.shape(crop)[:2], tf.float32), size, False, keras.ops)
    corner, sides = (tf.cast(part, tf.int32) for part in placed)
    scaled = tf.image.resize(crop, sides, antialias=True)
    return tf.image.pad_to_bounding_box(scaled, corner[0], corner[1], size, size)


def framed_view(crop: np.ndarray, size: int = INPUT_SIZE, centred: bool = False) -> np.ndarray:
    """Returns a view to store: the networks' input of that size, with its transparent border.

    The crop is the object's box (h, w, 4). Both are uint8 RGBA with straight alpha.
    """
    viewport = Viewport(size)
    corner, sides = placement(np.array(crop.shape[:2], float), size, centred)
    (top, left), (height, width) = map(int, corner + viewport.window.start), map(int, sides)
    view = Image.new("RGBA", (viewport.view_size, viewport.view_size))
    scaled = Image.fromarray(crop).resize((width, height), Image.Resampling.BILINEAR)
    view.paste(scaled, (left, top))
    return np.asarray(view)
