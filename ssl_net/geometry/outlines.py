"""Measures whether a cloud, projected into its views, lands on their silhouettes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssl_net.geometry import camera

LEAST_INSIDE, MOST_BOX_ERROR = 0.93, 2.5


class Fit(NamedTuple):
    """Says how well one cloud lines up with a model's views.

    Views larger than 137 pixels are measured as if they were shrunk to that size.
    """

    inside: float  # The share of points on the silhouette grown by a pixel: a mean over views.
    box_error: float  # In pixels, on the worst side of the bounding box: a median over views.

    @classmethod
    def of_views(cls, fits: Sequence["Fit"]) -> "Fit | None":
        """Returns the fit over all views from that of each one, or None if there are none."""
        if not fits:
            return None
        shares, errors = zip(*fits, strict=True)
        return cls(float(np.mean(shares)), float(np.median(errors)))

    @property
    def misfit(self) -> float:
        """Both errors in one number to rank by, each as a share of what is allowed."""
        return (1 - self.inside) / (1 - LEAST_INSIDE) + self.box_error / MOST_BOX_ERROR

    def passes(self, has_holes: bool) -> bool:
        """Returns whether it lines up. Of silhouettes with holes, only the box is judged."""
        return self.box_error <= MOST_BOX_ERROR and (has_holes or self.inside >= LEAST_INSIDE)

    def __str__(self) -> str:
        return f"{self.inside:.0%} of the points inside, the box {self.box_error:.1f} px off"


class Outlines:
    """Compares clouds with a model's silhouettes, as its cameras see them.

    Args:
        silhouettes: Booleans (V, H, H), of whole stored views.
        rotations: (V, 3, 3).
        translations: (V, 3).
        cores: Booleans (V, H, H) of what is surely object, if the silhouettes may hold specks too.
            The true box then lies anywhere between the two.
        focal_length: The focal length of every view.
    """

    def __init__(
        self,
        silhouettes: np.ndarray,
        rotations: np.ndarray,
        translations: np.ndarray,
        cores: np.ndarray | None = None,
        focal_length: float = camera.FOCAL_LENGTH,
    ) -> None:
        self._cameras = rotations.astype(np.float32), translations.astype(np.float32), focal_length
        self._size = silhouettes.shape[1]
        self._pixel = max(1, self._size / camera.VIEW_SIZE)
        self._grown = silhouettes
        for _ in range(round(self._pixel)):
            padded = np.pad(self._grown, ((0, 0), (1, 1), (1, 1)))
            taller = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
            self._grown = taller[..., :-2] | taller[..., 1:-1] | taller[..., 2:]
        self._widest = _margins(silhouettes)
        self._narrowest = self._widest if cores is None else _margins(cores)

    def place(self, cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Projects a cloud (n, 3) into every view.

        Returns:
            (u, v) (V, 2, n), clipped to the picture; whether each point is in the picture (V, n);
            and whether it is on the grown silhouette (V, n).
        """
        size = self._size
        with np.errstate(all="ignore"):  # A cloud in the wrong units can touch the camera.
            exact = camera.project(cloud.astype(np.float32), *self._cameras, size).swapaxes(1, 2)
        pixels = np.fmin(np.fmax(exact, 0), size - 1e-3)
        shown = (pixels == exact).all(axis=1)
        columns, rows = pixels.astype(np.int32).swapaxes(0, 1)
        views = np.arange(len(rows), dtype=np.int32)[:, None]
        return pixels, shown, shown & self._grown.take((views * size + rows) * size + columns)

    def fit(self, cloud: np.ndarray) -> Fit:
        """Returns the fit of a cloud (n, 3). Points beyond a picture's edge are not counted."""
        pixels, shown, inside = self.place(cloud)
        shares = inside.sum(axis=1) / np.maximum(shown.sum(axis=1), 1)
        margins = np.hstack([pixels.min(axis=2), self._size - pixels.max(axis=2)])
        errors = np.maximum(self._widest - margins, margins - self._narrowest).clip(min=0)
        return Fit(float(shares.mean()), float(np.median(errors.max(axis=1))) / self._pixel)


def _margins(masks: np.ndarray) -> np.ndarray:
    """Counts the empty pixels (V, 4) left of, above, right of and below masks (V, H, H)."""
    covered = np.stack([masks.any(axis=1), masks.any(axis=2)], axis=1)
    covered = np.hstack([covered, covered[..., ::-1]])
    return np.where(covered.any(axis=2), covered.argmax(axis=2), masks.shape[1])
