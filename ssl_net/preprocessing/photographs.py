"""Takes pictures as users have them, as files, folders or arrays, without importing TensorFlow."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from ssl_net.errors import UserError
from ssl_net.files.folders import describe_contents, walk
from ssl_net.files.pictures import PICTURE_SUFFIXES, read_picture
from ssl_net.preprocessing.cutout import Cutout, cut_out
from ssl_net.preprocessing.masking import Box, Point

Image = str | os.PathLike | np.ndarray

PREVIEW_ENDING = ".preview"


def find_object(
    image: Image, mask: Image | None = None, box: Box | None = None, point: Point | None = None
) -> Cutout:
    """Returns the object in one picture. An error names the file, if there is one.

    The hints are those of `cut_out`. Several threads may call this at once.
    """
    picture = _rgba(image)
    if isinstance(mask, np.ndarray) and mask.dtype != np.uint8:
        mask = (mask > mask.max() / 2).astype(np.uint8)
    drawn = None if mask is None else _rgba(mask)
    try:
        box = None if box is None else as_box(box)
        return cut_out(picture, drawn, box, None if point is None else as_point(point))
    except (UserError, MemoryError) as error:
        name = "a picture" if isinstance(image, np.ndarray) else image
        cause = error if isinstance(error, UserError) else "it does not fit in memory; shrink it"
        raise UserError(f"{name}: {cause}") from error


def as_box(sides: Sequence) -> Box:
    """Returns the box that four numbers, or four strings of numbers, give."""
    return _pixels(sides, 4, "a box is four numbers of pixels: left, top, right, bottom")


def as_point(place: Sequence) -> Point:
    """Returns the point that two numbers, or two strings of numbers, give."""
    return _pixels(place, 2, "a point is two numbers of pixels: from the left, and from the top")


def _pixels(numbers: Sequence, count: int, rule: str) -> tuple:
    try:
        if len(numbers) == count and not isinstance(numbers, str):
            return tuple(round(float(number)) for number in numbers)
    except (ValueError, OverflowError, TypeError) as error:
        raise UserError(rule) from error
    raise UserError(rule)


def pictures_in(place: Path) -> list[Path]:
    """Returns the pictures in and below a folder, except previews. A file stands for itself."""
    if not place.is_dir():
        return [place]
    paths = [folder / name for folder, _, files in walk(place) for name in files]
    paths = [path for path in paths if path.suffix.lower() in PICTURE_SUFFIXES]
    if not (paths := [path for path in paths if not path.stem.endswith(PREVIEW_ENDING)]):
        raise UserError(f"{place} holds no pictures; it has {describe_contents(place)}")
    return paths


def _rgba(image: Image) -> np.ndarray:
    if isinstance(image, str | os.PathLike):
        return read_picture(Path(image).expanduser())
    image = np.asarray(image)
    image = image[..., 0] if image.shape[2:] == (1,) else image
    is_shaped = image.ndim == 2 or image.shape[2:] in ((3,), (4,))
    if image.dtype != np.uint8 or not is_shaped or not image.size:
        raise UserError(
            "a picture must be uint8, of shape (H, W, 4), (H, W, 3) or (H, W), "
            f"not {image.dtype} {image.shape}"
        )
    return np.asarray(PIL.Image.fromarray(image).convert("RGBA"))
