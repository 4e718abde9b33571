"""Cuts an object out of its picture. Pictures are uint8 RGBA (H, W, 4) with straight alpha."""

import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]  # Left, top, right and bottom, without the last two.


def silhouettes_of(pictures: np.ndarray) -> np.ndarray:
    """Returns booleans (..., H, W) that are true where the pictures are over half opaque."""
    return pictures[..., 3] > 127


def box_of(mask: np.ndarray) -> Box | None:
    """Returns the bounding box of a mask (H, W), or None if it is empty."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
    return (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if rows else None


def mask_on_white(pictures: np.ndarray, below: int = 240) -> np.ndarray:
    """Returns the mask (..., H, W) of all that is not white, so it misses white parts."""
    return np.minimum(np.minimum(pictures[..., 0], pictures[..., 1]), pictures[..., 2]) < below


def masked(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Returns the picture, made transparent black outside a mask of booleans (H, W)."""
    # Each pixel as one number, which is many times faster than four.
    return (np.ascontiguousarray(picture).view(np.uint32) * mask[..., None]).view(np.uint8)


def resized_mask(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    """Returns a mask of booleans, stretched to (height, width)."""
    return np.asarray(Image.fromarray(mask).resize((width, height), Image.Resampling.NEAREST))


def framed(picture: np.ndarray, box: Box, longer_side: int, size: int) -> np.ndarray:
    """Crops to a box, scales its longer side, and centres it on a transparent (size, size, 4)."""
    crop = Image.fromarray(picture).crop(box)
    width, height = (max(1, round(side * longer_side / max(crop.size))) for side in crop.size)
    frame = Image.new("RGBA", (size, size))
    scaled = crop.resize((width, height), Image.Resampling.BILINEAR)
    frame.paste(scaled, ((size - width) // 2, (size - height) // 2))
    return np.asarray(frame)
