"""Colours a cloud from the picture that it was predicted from."""

import numpy as np
from scipy import ndimage, spatial

from ssl_net.geometry.silhouettes import gap_radius, places_on_object

# A point is hidden when a neighbour in the picture is nearer by more than this depth.
_THICKNESS = 0.06
_MIRROR = np.array([1, 1, -1])


def colours_of(
    cloud: np.ndarray, rotation: np.ndarray, translation: np.ndarray, picture: np.ndarray
) -> np.ndarray:
    """Returns uint8 RGB (n, 3) for a cloud (n, 3), from the networks' RGBA (S, S, 4) on black.

    A hidden point takes the colour of the nearest visible one, or of that one's mirror image.
    """
    places = places_on_object(cloud, rotation, translation, picture[..., 3])
    columns, rows = np.clip(np.nan_to_num(places), 0, len(picture) - 1).astype(int).T
    depths = cloud @ rotation[2]
    nearest = np.full(picture.shape[:2], np.inf)
    np.minimum.at(nearest, (rows, columns), depths)
    reach = 2 * gap_radius(len(cloud), len(picture)) + 1
    is_seen = depths < ndimage.minimum_filter(nearest, reach)[rows, columns] + _THICKNESS

    # A point that falls beside the object takes the object's nearest pixel.
    alpha = picture[..., 3]
    _, on_object = ndimage.distance_transform_edt(alpha < 0.9 * alpha.max(), return_indices=True)
    pixels = picture[tuple(on_object[:, rows[is_seen], columns[is_seen]])]
    seen = cloud[is_seen]
    _, donors = spatial.KDTree(np.concatenate([seen, seen * _MIRROR])).query(cloud)
    colours = (pixels[:, :3] / pixels[:, 3:])[donors % len(seen)]
    return np.rint(255 * colours.clip(0, 1)).astype(np.uint8)
