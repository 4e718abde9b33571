"""Finds the one object in a photograph, or says why it cannot. Pictures are uint8 RGBA."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import ndimage

from ssl_net.errors import UserError
from ssl_net.files.pictures import shrunk
from ssl_net.preprocessing.backdrop import Foreground, round_backdrop, stands_out
from ssl_net.preprocessing.drawn_masks import marked
from ssl_net.preprocessing.masking import (
    Box,
    Point,
    box_of,
    cropped,
    masked,
    resized_mask,
    silhouettes_of,
)
from ssl_net.preprocessing.silhouette import Things, cut_sides, is_ellipse, is_rectangle
from ssl_net.segmentation.checkpoint import ModelUnavailable
from ssl_net.segmentation.edges import sharpened, without_fringe
from ssl_net.segmentation.network import SIDE, embed
from ssl_net.segmentation.subject import choose

_SEARCHED_SIDE, _KEPT_SIDE = 768, 1024
_LEAST_SIDE = 12
_FAINTEST = 16  # Less alpha than this is haze.
# A thing apart from the object is a speck, or a second object, by its share of the object's area.
_SPECK, _SECOND_OBJECT = 0.01, 0.2
_OPTIONS = "give --mask, or --point=X,Y on the object, or --box=LEFT,TOP,RIGHT,BOTTOM around it"
_UNSURE = f"the object's outline is uncertain; if it is wrong, {_OPTIONS}"


class Cutout(NamedTuple):
    """Holds an object's picture (h, w, 4), at most 1024 pixels a side, and its box in the photo.

    Each of the `warnings` is a reason to doubt it, in words for the user.
    """

    picture: np.ndarray
    box: Box
    warnings: tuple[str, ...] = ()


def cut_out(
    picture: np.ndarray,
    mask: np.ndarray | None = None,
    box: Box | None = None,
    point: Point | None = None,
) -> Cutout:
    """Cuts the object out, by the mask, transparency, a plain background or else segmentation.

    Args:
        picture: (H, W, 4).
        mask: RGBA of the same proportions: bright or opaque on the object.
        box: Only what lies in it counts.
        point: A pixel of the object.
    """
    height, width, _ = picture.shape
    _check_hints(width, height, box, point)
    frame = (0, 0, width, height)
    is_object = silhouettes_of(picture)
    if mask is not None:
        is_object = is_object & marked(mask, width, height)
        found = _by_mask(picture, is_object, box, point, is_drawn=True)
    elif (photograph := _photograph_in(picture, is_object)) is None:
        found = _by_mask(picture, is_object, box, point)
    else:
        pixels, frame = photograph
        left, top, right, bottom = frame
        offset = np.array([left, top] * 2)
        box = box and _within(box - offset, (0, 0, right - left, bottom - top))
        found = _search(pixels, box, point and (point[0] - left, point[1] - top))
        found = found._replace(box=_within(found.box + offset, frame))

    left, top, right, bottom = found.box
    if max(right - left, bottom - top) < _LEAST_SIDE:
        raise UserError(f"the object is under {_LEAST_SIDE} pixels across; {_OPTIONS}")
    kept = shrunk(Image.fromarray(found.picture), _KEPT_SIDE)
    if not (shape := silhouettes_of(kept)).any():
        raise UserError(f"the object is too thin to see at {_KEPT_SIDE} pixels; {_OPTIONS}")
    warnings = found.warnings
    if sides := " and ".join(cut_sides(shape, found.box, frame)):
        warnings += (f"the frame cuts off the object at the {sides}; photograph all of it",)
    return Cutout(kept, found.box, warnings)


def _check_hints(width: int, height: int, box: Box | None, point: Point | None) -> None:
    within = f"within the upright picture's {width} x {height} pixels"
    if box and not (0 <= box[0] < box[2] <= width and 0 <= box[1] < box[3] <= height):
        raise UserError(f"the box {box} must be left, top, right and bottom, {within}")
    left, top, right, bottom = box or (0, 0, width, height)
    if point and not (left <= point[0] <= right and top <= point[1] <= bottom):
        raise UserError(f"the point {point} must lie {f'in the box {box}' if box else within}")


def _photograph_in(picture: np.ndarray, opaque: np.ndarray) -> tuple[np.ndarray, Box] | None:
    """Returns the photograph within a transparent margin and its box, or None for a cut-out."""
    share = int(np.count_nonzero(opaque)) / opaque.size
    if share == 1:
        return picture, (0, 0, picture.shape[1], len(picture))
    if share < 0.4 or (box := box_of(opaque)) is None:
        return None
    picture, opaque = cropped(picture, box), cropped(opaque, box)
    if is_rectangle(opaque):
        return picture, box
    if is_ellipse(opaque) and (colour := round_backdrop(picture)) is not None:
        return np.where(picture[..., 3:] == 255, picture, colour), box
    return None


def _by_mask(
    picture: np.ndarray,
    mask: np.ndarray,
    box: Box | None,
    point: Point | None,
    is_drawn: bool = False,
) -> Cutout:
    """Cuts out one of the things in a mask (H, W), or all but the specks if the user drew it."""
    left, top, _, _ = box = box or (0, 0, picture.shape[1], len(picture))
    if not (mask := cropped(mask, box)).any():
        raise UserError("there is no object: all is transparent, background or masked out")
    # A rod that is thinner than a pixel is translucent, and still holds an object together.
    alpha = cropped(picture, box)[..., 3]
    things, warnings = Things(mask, (alpha > _FAINTEST) & (alpha <= 127)), []
    if point:
        mask = things.only(things.nearest(point[0] - left, point[1] - top))
    elif is_drawn:  # What stands in front of an object may split its mask.
        mask = things.only(np.flatnonzero(things.shares > _SPECK))
    else:
        mask = things.only(int(things.shares.argmax()))
        if (count := (things.shares > _SECOND_OBJECT).sum()) > 1:
            warnings.append(
                f"of {count} separate things, the largest was taken; --point picks another"
            )
    return _trimmed(cropped(picture, box), mask, box)._replace(warnings=tuple(warnings))


def _trimmed(picture: np.ndarray, mask: np.ndarray, region: Box) -> Cutout:
    """Cuts out a mask (h, w) of a picture (h, w, 4) that shows that region at any scale."""
    inner = box_of(mask)
    assert inner is not None
    scale = np.subtract(region[2:], region[:2]) / mask.shape[::-1]
    box = _within(np.reshape(inner, (2, 2)) * scale + region[:2], region)
    picture = cropped(picture, inner)
    # A cut-out's soft edge stays, as the networks saw such edges in training.
    return Cutout(masked(picture, cropped(mask, inner) | ~silhouettes_of(picture)), box)


def _search(picture: np.ndarray, box: Box | None, point: Point | None) -> Cutout:
    """Goes by colour where the background is plain and leaves no doubt, and else segments."""
    height, width, _ = picture.shape
    is_outside = point and not (0 <= point[0] <= width and 0 <= point[1] <= height)
    if is_outside or (box and not cropped(picture, box).size):
        raise UserError("there is no object at the point or in the box, where all is transparent")
    small = _rgb(picture, (0, 0, width, height), _SEARCHED_SIDE)
    plain = stands_out(small)
    # With a hint, SAM may yet find an object that is too pale to stand out.
    has_hope = (box or point) and np.ptp(small, axis=(0, 1)).any()
    if plain is not None and not plain.mask.any() and not has_hope:
        raise UserError(
            f"cannot tell what the object is, as the background is all there is; {_OPTIONS}"
        )
    if plain is None or not plain.mask.any():
        return _segment(picture, small, box, point)
    if is_rectangle(ndimage.binary_fill_holes(plain.mask)):
        if box or point:
            return _segment(picture, small, box, point)
        raise UserError(
            "cannot tell what the object is, as the background surrounds a bare rectangle, "
            f"which may be a framed picture; {_OPTIONS}"
        )

    def by_colour() -> Cutout:
        mask = resized_mask(plain.mask, width, height) & silhouettes_of(picture)
        return _by_mask(picture, mask, box, point)

    # A click on the only thing there is asks for less than all of it, as of objects that overlap.
    if plain.is_clear and not (point and len(Things(plain.mask).shares) == 1):
        return by_colour()
    try:
        return _segment(picture, small, box, point, plain)
    except ModelUnavailable as error:
        found = by_colour()
        doubt = f"the object was found by colour alone, which may mistake pale parts: {error}"
        return found._replace(warnings=(*found.warnings, doubt))


def _segment(
    picture: np.ndarray,
    small: np.ndarray,
    box: Box | None,
    point: Point | None,
    plain: Foreground | None = None,
) -> Cutout:
    """Cuts out the object that SAM finds in `small`, the picture's shrunken RGB."""
    height, width, _ = picture.shape
    size = np.array([width, height] * 2)
    floor = plain.floor * height // len(small) if plain and not point else height
    known = None
    if plain and plain.sure.any() and not (box or point):
        things = Things(plain.sure)
        known = resized_mask(things.only(int(things.shares.argmax())), SIDE // 4, SIDE // 4)
    click = point and tuple(np.add(point, 0.5) / size[:2])
    embedding = embed(Image.fromarray(small))
    logits, is_doubtful = choose(embedding, box and tuple(box / size), click, known)

    around = np.add(box_of(logits > 0) or (0, 0, 0, 0), [-3, -3, 3, 3]) / len(logits) * size
    region = _within(around, box or (0, 0, width, floor))
    if (pixels := cropped(picture, region)).size:
        rgb = _rgb(picture, region, _KEPT_SIDE)
        mask = sharpened(logits, tuple(region / size), rgb)
        mask &= resized_mask(silhouettes_of(pixels), *mask.shape[::-1])
        if plain:
            gaps = cropped(resized_mask(plain.narrow_gaps(), width, height), region)
            mask &= ~resized_mask(gaps, *mask.shape[::-1])
        if mask.any():
            opaque = Image.fromarray(without_fringe(rgb, mask)).convert("RGBA")
            doubts = (_UNSURE,) if is_doubtful else ()
            return _trimmed(np.asarray(opaque), mask, region)._replace(warnings=doubts)
    raise UserError(f"cannot tell what the object is, as nothing stands out; {_OPTIONS}")


def _within(sides: ArrayLike, limits: Box) -> Box:
    """Returns the box of whole pixels that four numbers give, cut down to the limits."""
    corners = np.rint(sides).reshape(2, 2).clip(limits[:2], limits[2:])
    return tuple(corners.astype(int).ravel().tolist())


def _rgb(picture: np.ndarray, region: Box, longest_side: int) -> np.ndarray:
    """Returns a region's shrunken RGB. Pillow is many times faster if it may ignore alpha."""
    pixels = np.ascontiguousarray(cropped(picture, region))
    opaque = Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)
    return shrunk(opaque, longest_side)[..., :3]
