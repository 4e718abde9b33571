"""Tells an object from a plain background of any colour, which may be unevenly lit."""

import numpy as np
from scipy import ndimage

_RIM = 0.02  # The border that is taken to be background, as a share of the shorter side.
# The share of the rim that must be plain, and the most that its noise may be, in levels of 255.
_LEAST_PLAIN, _MOST_NOISE = 0.85, 7.0
_LEAST_CONTRAST = 9.0
# A shadow keeps at least this much light, and changes by less than this many levels a pixel.
_DARKEST_SHADOW, _SOFTEST_EDGE = 0.4, 2.5
_SPECK = 0.002  # The size of a speck, as a share of the largest part's area.


def stands_out(picture: np.ndarray) -> np.ndarray | None:
    """Returns where RGB (H, W, 3) differs from its background, or None if that is cluttered."""
    pixels = picture.astype(np.float32)
    fitted = _fit_background(pixels)
    if fitted is None:
        return None
    background, tolerance = fitted
    contrast = _largest_channel(pixels - background)
    # Compression rings around an edge, and blur spreads it, in proportion to its contrast.
    differs = contrast > np.maximum(tolerance, 0.3 * ndimage.maximum_filter(contrast, 5))
    differs &= ~_shadows(pixels, background, differs, tolerance)
    parts, _ = ndimage.label(differs, np.ones((3, 3)))
    areas = np.bincount(parts.ravel())
    areas[0] = 0
    return (areas > _SPECK * areas.max())[parts]


def _fit_background(pixels: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Returns the background (H, W, 3), a quadratic fitted to the rim, and its tolerance."""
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
    return None if noise > _MOST_NOISE else (terms @ weights, max(_LEAST_CONTRAST, 2.5 * noise))


def _shadows(
    pixels: np.ndarray, background: np.ndarray, differs: np.ndarray, tolerance: float
) -> np.ndarray:
    """Returns the parts (H, W) of `differs` that are darkened background with a soft outline."""
    grey = pixels.mean(axis=2)
    light = grey / np.maximum(background.mean(axis=2), 1)
    keeps_hue = _largest_channel(pixels - light[..., None] * background) < tolerance
    slope = ndimage.gaussian_gradient_magnitude(grey, 1)
    is_soft = keeps_hue & (light > _DARKEST_SHADOW) & (light < 1) & (slope < _SOFTEST_EDGE)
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
