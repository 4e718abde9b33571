"""Scales a cut-out object, and places it as the networks saw objects in training."""

from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from ssl_net.geometry.camera import INPUT_SIZE, Viewport
from ssl_net.preprocessing.masking import box_of, cropped, silhouettes_of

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


def frame(cutout: np.ndarray, size: int = INPUT_SIZE) -> np.ndarray:
    """Returns the networks' input, RGBA (size, size, 4) from 0 to 1 and on black.

    The cutout is uint8 RGBA (H, W, 4) with straight alpha, and is not all transparent.
    """
    box = box_of(silhouettes_of(cutout))
    assert box is not None
    crop = cropped(cutout, box)
    corner, sides = placement(np.array(crop.shape[:2], float), size, False)
    (top, left), (height, width) = map(int, corner), map(int, sides)

    picture, alpha = np.zeros((size, size, 4), np.float32), crop[..., 3] / np.float32(255)
    # Pillow resamples floats only one channel at a time.
    for channel in range(4):
        plane = crop[..., channel] * (alpha / 255) if channel < 3 else alpha
        scaled = Image.fromarray(plane).resize((width, height), Image.Resampling.BILINEAR)
        picture[top : top + height, left : left + width, channel] = np.asarray(scaled)
    return picture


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
