"""Defines the result of a prediction."""

import dataclasses
import functools

import numpy as np

from ssl_net.errors import UserError
from ssl_net.geometry.colouring import colours_of


@dataclasses.dataclass(frozen=True)
class Reconstruction:
    """Holds the results for B pictures. Without a pose net, the pose and the colours are None."""

    points: np.ndarray  # (B, n, 3): +y up, front +x, and a diagonal of about 1.
    rotations: np.ndarray | None  # (B, 3, 3): the camera sees a point p at R p + t.
    translations: np.ndarray | None  # (B, 3).
    pictures: np.ndarray  # (B, S, S, 4): what the network saw, from 0 to 1, on black.
    boxes: np.ndarray  # (B, 4): the object's left, top, right and bottom in each upright picture.

    def __getitem__(self, index: int) -> "Reconstruction":
        """Returns one picture's results, as a batch of one."""
        parts = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        rows = {name: part[[index]] for name, part in parts.items() if part is not None}
        return dataclasses.replace(self, **rows)

    @functools.cached_property
    def colours(self) -> np.ndarray | None:
        """The points' uint8 RGB colours (B, n, 3), taken from the pictures."""
        if self.rotations is None or self.translations is None:
            return None
        scenes = zip(self.points, self.rotations, self.translations, self.pictures, strict=True)
        return np.stack([colours_of(*scene) for scene in scenes])

    @property
    def camera_points(self) -> np.ndarray:
        """The points (B, n, 3) in the camera's frame: x right, y down and z ahead."""
        if self.rotations is None or self.translations is None:
            raise UserError("these weights have no pose net, which learns in stage 3")
        return self.points @ self.rotations.swapaxes(1, 2) + self.translations[:, None]
