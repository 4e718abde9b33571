"""Turns SAM's coarse logits into a mask whose edge follows the picture's."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

from ssl_net.files.pictures import shrunk
from ssl_net.segmentation.network import Prompt

_WORKED_SIDE = 512
# Colours are compared over this many of SAM's places, and may outvote logits up to this size.
_REACH, _VOTE = 3, 4.0
_NOISE = 20.0  # Colours that differ by fewer levels than this say little.
# An island, or a hole, with less than this share of the object's area is noise.
_ISLAND, _HOLE = 0.02, 0.002


def sharpened(logits: np.ndarray, region: Prompt, picture: np.ndarray) -> np.ndarray:
    """Returns the mask (h, w) of RGB (h, w, 3), which shows that box of the logits (s, s)."""
    small = Image.fromarray(shrunk(Image.fromarray(picture), _WORKED_SIDE))
    left, top, right, bottom = (len(logits) * side for side in region)
    box = (left, top, right, bottom)
    scores = np.array(Image.fromarray(logits).resize(small.size, Image.Resampling.BICUBIC, box))
    place = max(small.width / (right - left), small.height / (bottom - top))
    scores += _VOTE * _likeness(np.asarray(small, np.float32), scores, round(_REACH * place) | 1)

    scores = ndimage.gaussian_filter(scores, 0.5)
    area = np.count_nonzero(scores > 0)
    scores[_smaller_than(_ISLAND * area, scores > 0)] = -_VOTE
    scores[_smaller_than(_HOLE * area, scores <= 0) & (scores > -_VOTE)] = _VOTE
    whole = Image.fromarray(scores).resize(picture.shape[1::-1], Image.Resampling.BILINEAR)
    return np.asarray(whole) > 0


def without_fringe(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Returns RGB (h, w, 3) in which the mask's outermost pixels have the colour of inner ones.

    They were mixed with the background, and would give the cloud's outline its colour.
    """
    inner = np.pad(ndimage.binary_erosion(mask, np.ones((3, 3))), 1)
    rows, columns = np.nonzero(mask & ~inner[1:-1, 1:-1])
    cleaned = picture.copy()
    for down, across in itertools.product((-1, 0, 1), repeat=2):
        has_inner = inner[rows + 1 + down, columns + 1 + across]
        row, column = rows[has_inner], columns[has_inner]
        cleaned[row, column] = picture[row + down, column + across]
    return cleaned


def _likeness(colours: np.ndarray, scores: np.ndarray, reach: int) -> np.ndarray:
    """Returns (h, w) from -1 to 1: whether a pixel is like the background or the object near it."""
    distances, is_near = [], np.ones(scores.shape, bool)
    for is_sure in (scores < -1, scores > 1):
        weights = is_sure.astype(np.float32)
        share = ndimage.uniform_filter(weights, reach)
        total = ndimage.uniform_filter(colours * weights[..., None], (reach, reach, 1))
        differences = colours - total / np.maximum(share, 1e-3)[..., None]
        distances.append(np.einsum("hwc,hwc->hw", differences, differences))
        is_near &= share > 0.01
    to_background, to_object = distances
    return is_near * (to_background - to_object) / (to_background + to_object + _NOISE**2)


def _smaller_than(area: float, mask: np.ndarray) -> np.ndarray:
    """Returns the connected parts (h, w) of a mask that have fewer pixels than that."""
    parts, _ = ndimage.label(mask, np.ones((3, 3)))
    return mask & (np.bincount(parts.ravel()) < area)[parts]
