"""Reads which pixels a user's mask marks, in whichever way it was saved."""

import numpy as np

from ssl_net.errors import UserError
from ssl_net.preprocessing.masking import resized_mask, silhouettes_of

_CORNERS = ([0, 0, -1, -1], [0, -1, 0, -1])
_LEAST_COLOUR = 32  # A mask whose channels differ by less is grey, with a JPEG's noise at most.


def marked(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    """Returns booleans (height, width) from an RGBA mask of the same proportions."""
    if abs(mask.shape[1] * height / (mask.shape[0] * width) - 1) > 0.02:
        raise UserError(
            f"the mask is {mask.shape[1]} x {mask.shape[0]} pixels and the upright picture "
            f"{width} x {height}; they must have the same proportions"
        )
    is_object = silhouettes_of(mask)
    if is_object.all():
        levels = _levels(mask)
        is_object = (
            levels > (int(levels.min()) + int(levels.max())) // 2 if np.ptp(levels) else levels > 0
        )
    rim = np.concatenate([is_object[0], is_object[-1], is_object[:, 0], is_object[:, -1]])
    if rim.all() and not is_object.all():  # No object is seen whole if it hides all of the rim.
        is_object = ~is_object
    elif rim.mean() > 0.5 and is_object[_CORNERS].sum() >= 3:
        raise UserError("the mask covers most of the rim; it must be white on the object alone")
    return resized_mask(is_object, width, height)


def _levels(mask: np.ndarray) -> np.ndarray:
    """Returns a grey mask's brightness (H, W), or how far a label map is from its background."""
    channels = [mask[..., channel] for channel in range(3)]
    brightest = np.maximum.reduce(channels)
    if (brightest - np.minimum.reduce(channels)).max() < _LEAST_COLOUR:
        return brightest
    corners = mask[_CORNERS][:, :3]
    # A palette may show the background in any colour, but black is never the object.
    background = corners[corners.max(axis=1).argmin()]
    pairs = zip(channels, background, strict=True)
    return np.maximum.reduce([np.maximum(c, level) - np.minimum(c, level) for c, level in pairs])
