"""Reads one model's published views, with their cameras."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net.data.store import Views
from ssl_net.errors import UserError
from ssl_net.files.arrays import read_arrays
from ssl_net.files.pictures import decode_pngs, encode_png, picture_size, read_picture
from ssl_net.files.text import read_text
from ssl_net.geometry import camera
from ssl_net.geometry.outlines import Outlines
from ssl_net.preprocessing.masking import mask_on_white, masked, silhouettes_of
from ssl_net.settings import MOST_VIEWS

_MOST_PICTURE_BYTES = 2**22
# JPEG leaves pale specks up to 8 pixels from an edge.
_DARKER_THAN_SPECKS = 210
# Bytes 12 to 25 of a PNG file that can be stored as it is: 137 x 137, 8 bits, RGBA.
_STORABLE = b"IHDR" + struct.pack(">IIBB", camera.VIEW_SIZE, camera.VIEW_SIZE, 8, 6)


class Published(NamedTuple):
    """Views, their pixels (V, 137, 137, 4), and whether any had to be cut out of white."""

    views: Views
    pictures: np.ndarray
    on_white: bool


def outlines_of(pictures: np.ndarray, views: Views, on_white: bool) -> Outlines:
    """Returns the outlines of the first V views, given their pixels (V, 137, 137, 4)."""
    silhouettes, count = silhouettes_of(pictures), len(pictures)
    cores = silhouettes & mask_on_white(pictures, _DARKER_THAN_SPECKS) if on_white else None
    return Outlines(silhouettes, views.rotations[:count], views.translations[:count], cores)


def read_r2n2(folder: Path) -> Published:
    """Reads `rendering/`: `00.png` and on, and a line for each in `rendering_metadata.txt`."""
    azimuth, elevation, ratio = _read_metadata(folder / "rendering_metadata.txt").T
    paths = [folder / f"{number:02d}.png" for number in range(len(ratio) + 1)]
    if paths.pop().exists():
        raise UserError(f"{folder} has more pictures than its metadata's {len(ratio)} lines")
    rotations = camera.rotations_at(np.radians(azimuth), np.radians(elevation))
    return _read_pictures(paths, rotations, camera.translations_at(ratio))


def _read_metadata(path: Path) -> np.ndarray:
    """Returns each view's azimuth, elevation and distance ratio (V, 3)."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            azimuth, elevation, roll, ratio, _ = values = list(map(float, line.split()))
        except ValueError:
            raise UserError(f"{path}, line {number}: {line[:80]!r} is not five numbers") from None
        if not (np.isfinite(values).all() and roll == 0 and ratio > 0):
            raise UserError(f"{path}, line {number}: {line[:80]!r} is not an upright camera")
        rows.append((azimuth, elevation, ratio))
    if not 0 < len(rows) <= MOST_VIEWS:
        raise UserError(f"{path} must have 1 to {MOST_VIEWS} lines, not {len(rows)}")
    return np.array(rows)


def read_occupancy(folder: Path) -> Published:
    """Reads `img_choy2016/`: `000.jpg` and on, and their matrices in `cameras.npz`."""
    path = folder / "cameras.npz"
    matrices = read_arrays(path)
    count = sum(name.startswith("world_mat_") and "inv" not in name for name in matrices)
    try:
        projections = [
            matrices[f"camera_mat_{i}"] @ matrices[f"world_mat_{i}"] for i in range(count)
        ]
        poses = np.linalg.inv(camera.intrinsics()) @ np.stack(projections[:MOST_VIEWS])
        rotations, translations = poses[..., :3], poses[..., 3]
    except (KeyError, ValueError, IndexError) as error:
        raise UserError(f"{path} needs world_mat_i (3 x 4) and camera_mat_i (3 x 3)") from error
    is_rigid = np.allclose(rotations @ rotations.swapaxes(1, 2), np.eye(3), atol=1e-2)
    if not (is_rigid and np.isfinite(translations).all()):
        raise UserError(f"{path} does not hold 3D-R2N2's cameras for views of 137 pixels")
    paths = [folder / f"{number:03d}.jpg" for number in range(len(poses))]
    return _read_pictures(paths, rotations, translations)


def _read_pictures(paths: list[Path], rotations: np.ndarray, translations: np.ndarray) -> Published:
    pngs, pictures, on_white = zip(*map(_read_view, paths), strict=True)
    views = Views(list(pngs), rotations, translations, np.full(len(pngs), camera.FOCAL_LENGTH))
    return Published(views, np.stack(pictures), any(on_white))


def _read_view(path: Path) -> tuple[bytes, np.ndarray, bool]:
    """Returns the PNG file to store, its pixels, and whether it was on white."""
    size = camera.VIEW_SIZE
    with path.open("rb") as file:
        png = file.read(_MOST_PICTURE_BYTES) if path.suffix == ".png" else b""
    is_storable = png[12:26] == _STORABLE
    if is_storable:
        try:
            (picture,) = decode_pngs([png], size)
        except ValueError as error:
            raise UserError(f"{path} is cut off or damaged ({error})") from error
    elif picture_size(path) == (size, size):
        picture = read_picture(path, upright=False)
    else:
        raise UserError(f"{path} is not {size} x {size} pixels")

    if picture[0, 0, 3] < 255 or picture[..., 3].min() < 255:
        # Ours decodes twice as fast, which is worth a little room but not much.
        ours = encode_png(picture)
        return png if is_storable and len(ours) > 1.15 * len(png) else ours, picture, False
    mask = mask_on_white(picture)
    if mask[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise UserError(f"{path} has no silhouette: it is neither transparent nor on white")
    picture = masked(picture, mask)
    return encode_png(picture), picture, True
