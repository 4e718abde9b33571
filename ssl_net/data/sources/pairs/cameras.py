"""Reads a user's cameras, and turns their pictures into views of the project's own camera.

The project's camera stands upright and looks at the object's centre, and a user's need not. But
turning and zooming a camera where it stands only warps its picture, so the conversion is exact.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ssl_net.data.store import Views
from ssl_net.errors import UserError
from ssl_net.files.pictures import encode_png, shrunk
from ssl_net.files.text import read_json
from ssl_net.geometry import camera
from ssl_net.preprocessing.cutout import Cutout

CONVENTION = "R and t must map the cloud's own coordinates to x right, y down and z ahead"
_RADIUS = 0.5  # The radius of the sphere around an object in the project's frame.
_SUPERSAMPLING = 2


class GivenCamera(NamedTuple):
    """A pinhole camera that sees a point p at K (R p + t), as in OpenCV and COLMAP."""

    intrinsics: np.ndarray  # K (3, 3), in pixels from the picture's top left corner.
    rotation: np.ndarray  # R (3, 3).
    translation: np.ndarray  # t (3,).

    def in_frame(self, turn: np.ndarray, centre: np.ndarray, diagonal: float) -> "GivenCamera":
        """Returns the same camera for points that have become (turn p - centre) / diagonal."""
        rotation = self.rotation @ turn.T
        translation = (rotation @ centre + self.translation) / diagonal
        return GivenCamera(self.intrinsics, rotation, translation)


def read_camera_file(path: Path) -> dict[str, Any]:
    """Returns the entries of a camera file by picture, for `camera_of` to check one by one."""
    entries = read_json(path)
    if not isinstance(entries, dict):
        raise UserError(f'{path} must map the name of each picture to its "K", "R" and "t"')
    return entries


def camera_of(picture: Path, entries: dict[str, Any]) -> GivenCamera:
    """Returns the camera that is listed under a picture's name, with or without its suffix."""
    entry = entries.get(picture.name, entries.get(picture.stem))
    if entry is None:
        raise UserError(f"the camera file has no entry for {picture.name}")
    try:
        intrinsics, rotation = (np.array(entry[key], float).reshape(3, 3) for key in "KR")
        given = GivenCamera(intrinsics, rotation, np.array(entry["t"], float).reshape(3))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise UserError(f'{picture.name} needs "K" (3 x 3), "R" (3 x 3) and "t" (3)') from None
    if not all(np.isfinite(part).all() for part in given):
        raise UserError(f"the camera of {picture.name} has numbers that are not finite")
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) or np.linalg.det(rotation) < 0:
        raise UserError(f"the R of {picture.name} is not a rotation")
    if not (np.allclose(intrinsics[2], [0, 0, 1]) and intrinsics.diagonal().min() > 0):
        raise UserError(f"the K of {picture.name} is not [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
    return given


def aimed_view(
    cutout: Cutout, given: GivenCamera, viewport: camera.Viewport, zoom: float | None
) -> tuple[np.ndarray, Views]:
    """Returns what the project's camera sees from where the given one stands.

    Args:
        cutout: The object in the given camera's picture.
        given: That camera, in the project's frame.
        viewport: The size of the view.
        zoom: The lens, as a multiple of 3D-R2N2's. With None, the object gets the usual size.

    Returns:
        The view as uint8 RGBA (H, H, 4), and the same view with its camera, ready to store.
    """
    rotation, translation = camera.pose_at(-given.translation @ given.rotation)
    if given.translation[2] <= 0:
        raise UserError(f"the cloud is behind its camera; {CONVENTION}")
    if translation[2] < 1.1 * _RADIUS:
        raise UserError("its camera is inside the cloud's box; t must be in the cloud's units")
    usual_zoom = np.sqrt(
        (translation[2] ** 2 - _RADIUS**2) / (camera.USUAL_DISTANCE**2 - _RADIUS**2)
    )
    lens = viewport.focal_length * (zoom or usual_zoom)

    # Pillow's warp does not smooth, so it works on a shrunk object and makes a larger view.
    side = _SUPERSAMPLING * viewport.view_size
    source = shrunk(Image.fromarray(cutout.picture), side)
    left, top, right, bottom = cutout.box
    across, down = source.shape[1] / (right - left), source.shape[0] / (bottom - top)
    to_source = np.array([[across, 0, -across * left], [0, down, -down * top], [0, 0, 1]])
    to_rays = np.linalg.inv(camera.intrinsics(_SUPERSAMPLING * lens, side))
    warp = to_source @ given.intrinsics @ given.rotation @ rotation.T @ to_rays
    coefficients = (warp / warp[2, 2]).ravel()[:8].tolist()
    warped = Image.fromarray(source).transform(
        (side, side), Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR
    )
    picture = np.asarray(warped.reduce(_SUPERSAMPLING))
    return picture, Views(
        [encode_png(picture)], rotation[None], translation[None], np.array([lens])
    )
