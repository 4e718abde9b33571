"""Finds the one object in a photograph, or says why it cannot. Pictures are uint8 RGBA."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ssl_net.errors import UserError
from ssl_net.files.pictures import shrunk
from ssl_net.preprocessing.backdrop import stands_out
from ssl_net.preprocessing.masking import Box, box_of, masked, resized_mask, silhouettes_of

_SEARCHED_SIDE, _SEGMENTED_SIDE, _KEPT_SIDE = 768, 400, 1024
_LEAST_SIDE = 12
# What fills this much of a rectangle is a picture with a frame, not an outline.
_RECTANGULAR = 0.975
# Parts this close, as a share of their joint size, are one object. A second object is one with
# this share of the first's area; smaller things apart from it are dropped.
_GAP, _SECOND_OBJECT = 0.06, 0.2
_OPTIONS = (
    "give --mask, or --box=LEFT,TOP,RIGHT,BOTTOM around the object, "
    "or a picture with a transparent or plain background"
)


class Cutout(NamedTuple):
    """Holds an object's picture (h, w, 4), at most 1024 pixels a side, and its box in the photo."""

    picture: np.ndarray
    box: Box


def cut_out(picture: np.ndarray, mask: np.ndarray | None = None, box: Box | None = None) -> Cutout:
    """Cuts the object out, by the mask, transparency, a plain background or else segmentation.

    Args:
        picture: (H, W, 4).
        mask: RGBA of the same proportions: bright or opaque on the object.
        box: Only what lies in it counts. Segmentation needs it.
    """
    height, width, _ = picture.shape
    if box and not (0 <= box[0] < box[2] <= width and 0 <= box[1] < box[3] <= height):
        raise UserError(
            f"the box {box} must be left, top, right and bottom, "
            f"within the upright picture's {width} x {height} pixels"
        )
    if mask is not None:
        picture = masked(picture, _as_booleans(mask, width, height))
    elif not _has_outline(opaque := silhouettes_of(picture)):
        picture = masked(picture, _search(picture, opaque, box))

    left, top, _, _ = box = box or (0, 0, width, height)
    found = box_of(silhouettes_of(_cropped(picture, box)))
    if found is None:
        raise UserError("there is no object: all is transparent or masked out")
    box = (left + found[0], top + found[1], left + found[2], top + found[3])
    if max(box[2] - box[0], box[3] - box[1]) < _LEAST_SIDE:
        raise UserError(f"the object is under {_LEAST_SIDE} pixels across; {_OPTIONS}")
    kept = shrunk(Image.fromarray(_cropped(picture, box)), _KEPT_SIDE)
    if not silhouettes_of(kept).any():
        raise UserError(f"the object is too thin to see at {_KEPT_SIDE} pixels; {_OPTIONS}")
    return Cutout(kept, box)


def _cropped(picture: np.ndarray, box: Box) -> np.ndarray:
    return picture[box[1] : box[3], box[0] : box[2]]


def _as_booleans(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    if abs(mask.shape[1] * height / (mask.shape[0] * width) - 1) > 0.02:
        raise UserError(
            f"the mask is {mask.shape[1]} x {mask.shape[0]} pixels and the upright picture "
            f"{width} x {height}; they must have the same proportions"
        )
    is_object = silhouettes_of(mask)
    if is_object.all():
        # Label maps mark the object with 1, or with a palette's dark red.
        levels = np.maximum(np.maximum(mask[..., 0], mask[..., 1]), mask[..., 2])
        is_object = levels > levels.max() // 2
    rim = np.concatenate([is_object[0], is_object[-1], is_object[:, 0], is_object[:, -1]])
    if rim.mean() > 0.5 and is_object[[0, 0, -1, -1], [0, -1, 0, -1]].sum() >= 3:
        raise UserError("the mask covers most of the rim; it must be white on the object alone")
    return resized_mask(is_object, width, height)


def _has_outline(opaque: np.ndarray) -> bool:
    """Returns whether transparency traces an object, and is not just a photograph's margin."""
    share = int(np.count_nonzero(opaque)) / opaque.size
    return share < 0.4 or (share < 1 and not _is_rectangle(opaque))


def _is_rectangle(shape: np.ndarray) -> bool:
    """Returns whether a mask (H, W) almost fills a rectangle, at any angle."""
    # Each row costs 720 numbers, so a long strip is laid on its side.
    if shape.shape[0] > 2 * shape.shape[1]:
        shape = shape.T
    rows = np.flatnonzero(shape.any(axis=1))
    lefts, rights = shape.argmax(axis=1), shape.shape[1] - 1 - shape[:, ::-1].argmax(axis=1)
    outline = np.concatenate([lefts[rows], rights[rows]]) + 1j * np.tile(rows, 2)
    turned = outline * np.exp(1j * np.radians(np.arange(0, 90, 0.25)))[:, None]
    areas = (np.ptp(turned.real, axis=1) + 1) * (np.ptp(turned.imag, axis=1) + 1)
    return bool(np.count_nonzero(shape) > _RECTANGULAR * areas.min())


def _search(picture: np.ndarray, opaque: np.ndarray, box: Box | None) -> np.ndarray:
    """Returns the object's mask (H, W) in a picture whose transparency does not outline it."""
    inner = box_of(opaque)
    assert inner is not None
    whole = np.zeros(picture.shape[:2], bool)
    part = _cropped(picture, inner)
    found = stands_out(shrunk(Image.fromarray(part[..., :3]), _SEARCHED_SIDE))
    if found is None or not found.any() or _is_rectangle(ndimage.binary_fill_holes(found)):
        if box:
            return _segment(picture, box)
        if found is not None and found.any():
            why = "surrounds a bare rectangle, which may be a framed picture"
        else:
            why = "is not plain" if found is None else "is all there is"
        raise UserError(f"cannot tell what the object is, as the background {why}; {_OPTIONS}")
    found = found if box else _only_object(found)
    _cropped(whole, inner)[:] = resized_mask(found, part.shape[1], part.shape[0])
    return whole & opaque


def _only_object(found: np.ndarray) -> np.ndarray:
    """Returns the mask without small things that stand apart, such as a caption."""
    reach = 1 + int(_GAP * max(_cropped(found, box_of(found) or (0, 0, 0, 0)).shape))
    groups, _ = ndimage.label(ndimage.maximum_filter(found, reach))
    areas = np.bincount(groups[found])
    if (count := (areas > _SECOND_OBJECT * areas.max()).sum()) > 1:
        raise UserError(f"the picture shows {count} separate things; {_OPTIONS}")
    return found & (groups == areas.argmax())


def _segment(picture: np.ndarray, box: Box) -> np.ndarray:
    """Returns the mask (H, W) that OpenCV's GrabCut finds from the box and its surroundings."""
    try:
        import cv2
    except ImportError as error:
        raise UserError(
            "a box in a cluttered picture needs OpenCV: pip install opencv-python-headless "
            "(the extra `segment`), or give --mask"
        ) from error
    height, width, _ = picture.shape
    margin = max(box[2] - box[0], box[3] - box[1]) // 4
    left, top, right, bottom = np.clip(
        np.add(box, [-margin, -margin, margin, margin]), 0, [width, height] * 2
    ).tolist()
    around = (left, top, right, bottom)
    small = shrunk(Image.fromarray(_cropped(picture, around)[..., :3]), _SEGMENTED_SIDE)
    whole = np.zeros((height, width), bool)
    _cropped(whole, box)[:] = True
    inside = resized_mask(_cropped(whole, around), small.shape[1], small.shape[0])
    if min(inside.sum(), (~inside).sum()) < _LEAST_SIDE**2:
        raise UserError("the box must hold the object and leave some background; or give --mask")

    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    background, foreground = np.zeros((2, 1, 65))
    cv2.grabCut(
        small.copy(), labels, (0, 0, 0, 0), background, foreground, 5, cv2.GC_INIT_WITH_MASK
    )
    found = labels == cv2.GC_PR_FGD
    if not 0.02 < found.sum() / inside.sum() < _RECTANGULAR:
        raise UserError("nothing in the box stands out from what is around it; give --mask")
    _cropped(whole, around)[:] = resized_mask(found, right - left, bottom - top)
    return whole
