"""Tells an object from a plain background of any colour, which may be unevenly lit."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ssl_net.preprocessing.masking import box_of, cropped

_RIM = 0.02  # The border that is taken to be background, as a share of the shorter side.
# The share of the rim that must be plain, and the most that its noise may be, in levels of 255.
_LEAST_PLAIN, _MOST_NOISE = 0.85, 7.0
_LEAST_CONTRAST = 9.0
# A shadow keeps at least this much light, and changes by less than this many levels a pixel.
_DARKEST_SHADOW, _SOFTEST_EDGE = 0.4, 2.5
_SPECK = 0.002  # The size of a speck, as a share of the largest part's area.
# What has under this share of the object's contrast is faint, and this much of it raises doubt.
_FAINT, _MOST_FAINT = 0.45, 0.02
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SKIRT = 12  # Faint areas count up to this many pixels outside the object's box.
_GAP = 0.01  # Half the width of a gap that SAM may fill, as a share of the longer side.
_BRIGHTEST_REFLECTION = 0.65  # This too is a share of the object's contrast.


class Foreground(NamedTuple):
    """Holds what differs from a plain background, as a mask (H, W).

    It is not clear if it has faint areas that may as well be pale parts of the object as a shadow
    or a watermark.
    """

    mask: np.ndarray
    sure: np.ndarray  # The mask without what is faint or could be a shadow.
    is_clear: bool
    floor: int  # All from this row down is a reflection, and is left out.

    def narrow_gaps(self) -> np.ndarray:
        """Returns where (H, W) the background shows between sure parts that nearly touch."""
        reach = round(_GAP * max(self.mask.shape))
        return ndimage.grey_closing(self.sure, 2 * reach + 1) & ~self.mask


def stands_out(picture: np.ndarray) -> Foreground | None:
    """Returns where RGB (H, W, 3) differs from its background, or None if that is cluttered."""
    pixels = picture.astype(np.float32)
    fitted = _fit_background(pixels)
    if fitted is None:
        return None
    background, noise = fitted
    tolerance = max(_LEAST_CONTRAST, 2.5 * noise)
    differences = pixels - background
    contrast = _largest_channel(differences)
    # Compression rings around an edge, and blur spreads it, in proportion to its contrast.
    differs = contrast > np.maximum(tolerance, 0.3 * ndimage.maximum_filter(contrast, 5))
    is_dimmed = _dimmed(pixels, background, tolerance)
    differs &= ~_shadows(pixels.mean(axis=2), is_dimmed, differs)
    parts, _ = ndimage.label(differs, np.ones((3, 3)))
    areas = np.bincount(parts.ravel())
    areas[0] = 0
    mask = (areas > _SPECK * areas.max())[parts]
    if not mask.any():
        return Foreground(mask, mask, True, len(mask))
    sure = mask & ~is_dimmed & (contrast > _FAINT * np.quantile(contrast[mask], 0.9))
    floor = _floor(contrast * mask)
    mask[floor:] = sure[floor:] = False
    differences[floor:] = 0
    return Foreground(mask, sure, _is_clear(differences, mask, sure, noise), floor)


def round_backdrop(disc: np.ndarray) -> np.ndarray | None:
    """Returns the colour (4,) of the backdrop if an RGBA disc (H, W, 4) is a round crop, or None.

    A round crop has a flat colour from its rim to far inside, and something stands out from
    that. A ball or a plate is shaded, and a clock has a rim of its own.
    """
    rows, columns = (np.linspace(0, side - 1, 128).astype(int) for side in disc.shape[:2])
    pixels = disc[rows][:, columns].astype(np.float32)
    radii = np.hypot(*np.mgrid[-1:1:128j, -1:1:128j])
    inside = radii < 0.97
    colour = np.median(pixels[rim := inside & (radii > 0.9)], axis=0)
    contrast = _largest_channel((pixels - colour)[..., :3])
    is_flat, is_strong = contrast < _LEAST_CONTRAST / 2, contrast > 4 * _LEAST_CONTRAST
    is_backdrop = is_flat[rim].mean() > _LEAST_PLAIN and is_flat[inside].mean() > 0.4
    return colour.astype(np.uint8) if is_backdrop and is_strong[inside].mean() > 0.03 else None


def _is_clear(differences: np.ndarray, mask: np.ndarray, sure: np.ndarray, noise: float) -> bool:
    """Returns whether all that differs from the background can only be the object."""
    box = box_of(mask)
    assert box is not None
    around = (max(box[0] - _SKIRT, 0), max(box[1] - _SKIRT, 0), box[2] + _SKIRT, box[3] + _SKIRT)
    # Averaging cancels noise and the rings of compression, but not a pale surface.
    # JPEG smears hue much further than brightness, so only brightness counts.
    missed = abs(ndimage.uniform_filter(cropped(differences, around) @ _LUMA, 5)) > max(2, noise)
    missed &= ~ndimage.maximum_filter(cropped(mask, around), 7)
    # A watermark's letters stand apart, and are faint.
    mask, sure = cropped(mask, box), cropped(sure, box)
    parts, _ = ndimage.label(mask, np.ones((3, 3)))
    apart = mask & ~np.isin(parts, parts[sure])
    # A shadow or a reflection makes up most of the lowest rows.
    lowest = slice(len(mask) * 9 // 10, None)
    has_sure_base = sure[lowest].sum() > 0.3 * mask[lowest].sum()
    return bool(has_sure_base and missed.sum() + apart.sum() < _MOST_FAINT * mask.sum())


def _floor(contrast: np.ndarray) -> int:
    """Returns the row of contrasts (H, W) at which a reflection in the floor starts, or else H.

    A reflection is paler than the object, fades downwards, and mirrors the object's outline.
    """
    peaks = contrast.max(axis=1)
    rows = np.flatnonzero(peaks)
    floor = int(np.flatnonzero(peaks > _BRIGHTEST_REFLECTION * peaks.max())[-1]) + 1
    depth = min(rows[-1] + 1 - floor, floor)
    if depth < max(4, 0.1 * (floor - rows[0])):
        return len(contrast)
    below, above = contrast[floor:][:depth], contrast[:floor][::-1][:depth]
    both = (below > 0) & (above > 0)
    near, _, far = np.array_split(np.where(both, below, 0), 3)
    fades = near.any() and far.any() and far[far > 0].mean() < 0.6 * near[near > 0].mean()
    mirrors = both.sum() > 0.6 * ((below > 0) | (above > 0)).sum()
    return floor if fades and mirrors else len(contrast)


def _fit_background(pixels: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Returns the background (H, W, 3), a quadratic fitted to the rim, and the rim's noise."""
    height, width, _ = pixels.shape
    rim = np.ones((height, width), bool)
    depth = max(1, round(_RIM * min(height, width)))
    rim[depth:-depth, depth:-depth] = False
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype="f") for n in rim.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=2)
    known, colours = terms[rim], pixels[rim]

    # The object may reach the rim, so each round leaves out what fitted worst.
    errors = _largest_channel(colours - np.median(colours, axis=0))
    for _ in range(4):
        fits = errors <= np.quantile(errors, _LEAST_PLAIN)
        weights = np.linalg.lstsq(known[fits], colours[fits])[0]
        errors = _largest_channel(colours - known @ weights)
    noise = float(np.quantile(errors, _LEAST_PLAIN))
    return None if noise > _MOST_NOISE else (terms @ weights, noise)


def _dimmed(pixels: np.ndarray, background: np.ndarray, tolerance: float) -> np.ndarray:
    """Returns where (H, W) the pixels have a colour that a shadow on the background could have."""
    light = pixels.mean(axis=2) / np.maximum(background.mean(axis=2), 1)
    keeps_hue = _largest_channel(pixels - light[..., None] * background) < tolerance
    return keeps_hue & (light > _DARKEST_SHADOW) & (light < 1)


def _shadows(grey: np.ndarray, is_dimmed: np.ndarray, differs: np.ndarray) -> np.ndarray:
    """Returns the parts (H, W) of `differs` that are dimmed background with a soft outline."""
    slope = ndimage.gaussian_gradient_magnitude(grey, 1)
    is_soft = is_dimmed & (slope < _SOFTEST_EDGE)
    parts, count = ndimage.label(is_soft & differs)
    # A grey object is as smooth as a shadow, but meets the background at an edge.
    outlines = np.where(differs, 0, ndimage.maximum_filter(parts, 9)).ravel()
    is_edge = ndimage.maximum_filter(slope, 7) >= _SOFTEST_EDGE
    is_shadow = np.bincount(outlines, np.where(is_edge, -1, 1).ravel(), count + 1) > 0
    is_shadow[0] = False
    return is_shadow[parts]


def _largest_channel(differences: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(np.abs(differences), -1, 0)
    return np.maximum(np.maximum(red, green), blue)
