"""Cuts an object out of its picture. Pictures are uint8 RGBA (H, W, 4) with straight alpha."""

import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]  # Left, top, right and bottom, without the last two.
Point = tuple[int, int]  # A pixel's column and row.


def silhouettes_of(pictures: np.ndarray) -> np.ndarray:
    """Returns booleans (..., H, W) that are true where the pictures are over half opaque."""
    return pictures[..., 3] > 127


def box_of(mask: np.ndarray) -> Box | None:
    """Returns the bounding box of a mask (H, W), or None if it is empty."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
    return (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if rows else None


def cropped(picture: np.ndarray, box: Box) -> np.ndarray:
    """Returns the view of a picture or mask (H, W, ...) that lies in the box."""
    return picture[box[1] : box[3], box[0] : box[2]]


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
