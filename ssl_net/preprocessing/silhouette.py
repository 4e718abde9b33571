"""Judges a mask of booleans (H, W) by its shape: its separate things, and what cuts it off."""

import numpy as np
from scipy import ndimage

from ssl_net.preprocessing.masking import Box, box_of, cropped, resized_mask

# What fills this much of a rectangle or an ellipse is one.
_RECTANGULAR, _ELLIPTICAL = 0.975, 0.97
# Parts this close, as a share of their joint size or in pixels, are one thing.
_GAP, _LEAST_GAP = 0.06, 6
_CELLS = 256  # Things are told apart on a grid with at most this side.
# A cut is at least this share of the object's side long. The object is also nearly as wide there
# as it is a little further in, whereas one that only touches the frame narrows towards it.
_SHORTEST_CUT, _FURTHER_IN, _NEARLY_AS_WIDE = 0.1, 0.03, 0.7


class Things:
    """Splits a mask that is not empty into things that stand apart.

    `shares` (n,) has each one's area as a share of the largest's. The pixels in `links` (H, W)
    belong to no thing, but may join parts into one.
    """

    def __init__(self, mask: np.ndarray, links: np.ndarray | None = None) -> None:
        self._mask, self._box = mask, box_of(mask) or (0, 0, 1, 1)
        self._step = -(-max(cropped(mask, self._box).shape) // _CELLS)
        cells = self._cells_of(mask)
        joined = cells if links is None else cells | self._cells_of(links)
        near = ndimage.maximum_filter(joined, 1 + max(_LEAST_GAP, int(_GAP * max(cells.shape))))
        self._labels = np.zeros(cells.shape, int)
        _, indices, areas = np.unique(
            ndimage.label(near)[0][cells], return_inverse=True, return_counts=True
        )
        self._labels[cells] = indices + 1
        self.shares = areas / areas.max()

    def _cells_of(self, mask: np.ndarray) -> np.ndarray:
        cells = cropped(mask, self._box)
        for axis in (0, 1):
            cells = np.logical_or.reduceat(cells, range(0, cells.shape[axis], self._step), axis)
        return cells

    def nearest(self, x: float, y: float) -> int:
        """Returns the index of the thing that is nearest to a pixel."""
        rows, columns = np.nonzero(self._labels)
        x, y = (x - self._box[0]) // self._step, (y - self._box[1]) // self._step
        closest = np.hypot(columns - x, rows - y).argmin()
        return int(self._labels[rows[closest], columns[closest]]) - 1

    def only(self, indices: int | np.ndarray) -> np.ndarray:
        """Returns the mask (H, W) of the things with those indices."""
        if np.size(indices) == len(self.shares):
            return self._mask
        kept = self._mask.copy()
        part = cropped(kept, self._box)
        rows, columns = (np.arange(side) // self._step for side in part.shape)
        part &= np.isin(self._labels, np.add(indices, 1))[rows][:, columns]
        return kept


def cut_sides(mask: np.ndarray, box: Box, frame: Box) -> list[str]:
    """Returns the sides of the frame that cut off an object, whose mask just fills its box."""
    from_side = {"left": mask.T, "top": mask, "right": mask.T[::-1], "bottom": mask[::-1]}
    touched = np.abs(np.subtract(box, frame)) <= max(frame) // 1000
    if touched.all():  # The picture was trimmed to the object.
        return []
    return [
        name
        for (name, lines), touches in zip(from_side.items(), touched, strict=True)
        if touches
        and lines[0].mean() > _SHORTEST_CUT
        and lines[0].sum() > _NEARLY_AS_WIDE * lines[int(_FURTHER_IN * len(lines))].sum()
    ]


def is_ellipse(shape: np.ndarray) -> bool:
    """Returns whether a mask (H, W) is the ellipse that touches the sides of its array."""
    y, x = np.ogrid[-1:1:128j, -1:1:128j]
    return bool((resized_mask(shape, 128, 128) == (x * x + y * y < 1)).mean() > _ELLIPTICAL)


def is_rectangle(shape: np.ndarray) -> bool:
    """Returns whether a mask (H, W) almost fills a rectangle, at any angle."""
    # Each row costs 720 numbers, so a long strip is laid on its side.
    if shape.shape[0] > 2 * shape.shape[1]:
        shape = shape.T
    rows = np.flatnonzero(shape.any(axis=1))
    lefts, rights = shape.argmax(axis=1), shape.shape[1] - 1 - shape[:, ::-1].argmax(axis=1)
    outline = np.concatenate([lefts[rows], rights[rows]]) + 1j * np.tile(rows, 2)
    turned = outline * np.exp(1j * np.radians(np.arange(0, 90, 0.25)))[:, None]
    areas = (np.ptp(turned.real, axis=1) + 1) * (np.ptp(turned.imag, axis=1) + 1)
    return bool(np.count_nonzero(shape) > _RECTANGULAR * areas.min())
