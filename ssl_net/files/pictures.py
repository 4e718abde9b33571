"""Reads and writes pictures, always as uint8 RGBA (H, W, 4) with straight alpha."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps

from ssl_net.errors import UserError

PICTURE_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg"),
    *(".png", ".tga", ".tif", ".tiff", ".webp"),
)

pi_heif.register_heif_opener()


def read_picture(path: Path, upright: bool = True, longest_side: int | None = None) -> np.ndarray:
    """Returns a picture of any format and colour mode, in sRGB.

    Args:
        path: The file. Pillow refuses one of over 179 megapixels from its header.
        upright: Whether to turn it as its EXIF data says.
        longest_side: A larger picture is shrunk to this.
    """
    with _opened(path) as file:
        if longest_side:
            file.draft(None, (longest_side, longest_side))
        if upright:
            ImageOps.exif_transpose(file, in_place=True)
        picture = _in_srgb(file)
        if picture.mode.startswith("I"):  # `convert` would clip 16-bit grey to white.
            # Rounded up, so that a mask's label 1 is not lost.
            picture = Image.fromarray(np.ceil(np.asarray(picture) / 257).astype(np.uint8))
        picture = picture.convert("RGBA")
    return shrunk(picture, longest_side) if longest_side else np.asarray(picture)


def _in_srgb(picture: Image.Image) -> Image.Image:
    """Applies a colour picture's ICC profile. Grey is left alone, since it may hold labels."""
    embedded = picture.info.get("icc_profile")
    if not embedded or picture.mode not in ("RGB", "RGBA", "P", "CMYK"):
        return picture
    picture = picture.convert("RGBA") if picture.mode == "P" else picture
    picture.load()
    try:
        profile = ImageCms.getOpenProfile(io.BytesIO(embedded))
        if ImageCms.getProfileDescription(profile).startswith("sRGB"):
            return picture
        mode = "RGBA" if picture.mode == "RGBA" else "RGB"
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, profile, srgb, outputMode=mode) or picture
    except ImageCms.PyCMSError:  # Viewers too ignore a profile that is damaged or does not fit.
        return picture


def picture_size(path: Path) -> tuple[int, int]:
    """Returns the width and height as stored, from the header alone."""
    with _opened(path) as file:
        return file.size


def shrunk(picture: Image.Image, longest_side: int) -> np.ndarray:
    """Returns the picture's pixels, with no side longer than `longest_side`."""
    if min(picture.size) * longest_side < max(picture.size):
        # `thumbnail` may round the short side of such a strip to no pixels at all.
        size = (longest_side, 1) if picture.width > picture.height else (1, longest_side)
        return np.asarray(picture.resize(size, Image.Resampling.BOX))
    picture.thumbnail((longest_side, longest_side), Image.Resampling.BOX)
    return np.asarray(picture)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as file:
            yield file
    except Exception as error:  # Pillow's parsers raise errors of every type on damaged files.
        cause = str(error) or type(error).__name__
        raise UserError(f"cannot read the picture {path} ({cause})") from error


def encode_png(picture: np.ndarray) -> bytes:
    """Returns a PNG file with unfiltered rows, which makes views smaller and faster to decode."""
    return bytes(imagecodecs.png_encode(picture, level=2, filter=imagecodecs.PNG.FILTER.NONE))


def decode_pngs(pngs: list[bytes], size: int) -> np.ndarray:
    """Decodes 8-bit RGBA PNG files to (B, size, size, 4). Other threads can run meanwhile.

    Raises:
        ValueError: One is damaged, or of another size or mode.
    """
    pictures = np.empty((len(pngs), size, size, 4), np.uint8)
    try:
        for png, picture in zip(pngs, pictures, strict=True):
            imagecodecs.png_decode(png, out=picture)
    except imagecodecs.PngError as error:
        raise ValueError(str(error)) from error
    return pictures
