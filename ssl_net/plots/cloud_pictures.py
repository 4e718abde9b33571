"""Draws a cloud as small, shaded balls."""

import functools

import numpy as np
from matplotlib.colors import to_rgb
from scipy import ndimage

from ssl_net.geometry import camera

TRUE_COLOUR, PREDICTED_COLOUR = "#a9b6c6", "#f58a4b"
# From the front, to one side and a little above: the camera that figures have in common.
COMMON_ROTATION = camera.rotations_at(np.radians(38), np.radians(22))

_SIZE = 400
_EYE = np.array([0, 0, 2.4])
_FOCAL_LENGTH = 2.35 * _SIZE  # A diagonal of 1 just fits.
_BALL_RADIUS = 0.0105
_KEY_LIGHT = np.array([-0.42, -0.64, -0.64])
# The side of a cell of a shadow map, and how far below a cell's top a point is still lit.
_SHADOW_CELL, _SHADOW_DEPTH = 0.03, 0.045
_SKY_LIGHTS = 32


def cloud_picture(cloud: np.ndarray, rotation: np.ndarray, colour: str | np.ndarray) -> np.ndarray:
    """Returns a cloud (n, 3), seen from the camera R (3, 3), as RGBA (400, 400, 4) from 0 to 1.

    The cloud has its centre at the origin and a diagonal of about 1. `colour` is a name, or RGB
    (n, 3) from 0 to 1.
    """
    seen = cloud @ rotation.T + _EYE
    scale = _FOCAL_LENGTH / np.maximum(seen[:, 2:], 0.1)
    centres, radii = _SIZE / 2 + scale * seen[:, :2], scale * _BALL_RADIUS

    reach = int(_FOCAL_LENGTH * _BALL_RADIUS / (_EYE[2] - 0.5)) + 1
    around = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    pixels = np.floor(centres).astype(int)[:, None] + around
    offsets = (pixels + 0.5 - centres[:, None]) / radii[:, None]
    bulge = 1 - np.square(offsets).sum(axis=2)
    ball, place = np.nonzero((bulge > 0) & ((pixels >= 0) & (pixels < _SIZE)).all(axis=2))
    normals = np.column_stack([offsets[ball, place], -np.sqrt(bulge[ball, place])])
    index = pixels[ball, place] @ [1, _SIZE]

    depths = seen[ball, 2] + _BALL_RADIUS * normals[:, 2]
    nearest = np.full(_SIZE**2, np.inf)
    np.minimum.at(nearest, index, depths)
    shows = depths == nearest[index]
    ball, facing = ball[shows], np.maximum(normals[shows] @ _KEY_LIGHT, 0)

    colours = np.broadcast_to(to_rgb(colour) if isinstance(colour, str) else colour, cloud.shape)
    light = (0.55 + 0.5 * facing) * brightness(cloud)[ball]
    picture = np.zeros((_SIZE**2, 4))
    picture[index[shows], :3] = colours[ball] * light[:, None] + 0.1 * facing[:, None] ** 12
    picture[index[shows], 3] = 1
    return np.clip(picture, 0, 1).reshape(_SIZE, _SIZE, 4)


def brightness(cloud: np.ndarray) -> np.ndarray:
    """Returns the brightness (n,), up to 1, of points (n, 3), by how much sky each can see."""
    seen = _sky() @ np.clip(cloud, -1, 1).T
    across, down = ((seen[:, :2] - seen.min()) / _SHADOW_CELL).astype(int).swapaxes(0, 1)
    tops = np.full((_SKY_LIGHTS, across.max() + 1, down.max() + 1), np.inf)
    cells = np.ravel_multi_index((np.arange(_SKY_LIGHTS)[:, None], across, down), tops.shape)
    np.minimum.at(tops.reshape(-1), cells.ravel(), seen[:, 2].ravel())
    # Points lie farther apart than the cells, so light would leak between them.
    lit = seen[:, 2] < ndimage.minimum_filter(tops, (1, 2, 2)).take(cells) + _SHADOW_DEPTH
    return 0.5 + 0.5 * np.minimum(lit.mean(axis=0) / 0.7, 1)


@functools.cache
def _sky() -> np.ndarray:
    """Returns cameras (K, 3, 3) spread evenly from just below the horizon to overhead."""
    golden_angle = np.pi * (3 - np.sqrt(5))
    heights = np.linspace(-0.15, 0.97, _SKY_LIGHTS)
    return camera.rotations_at(golden_angle * np.arange(_SKY_LIGHTS), np.arcsin(heights))
