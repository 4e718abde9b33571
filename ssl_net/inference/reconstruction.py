"""Defines the result of a prediction."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ssl_net.errors import UserError
from ssl_net.geometry.colouring import colours_of
from ssl_net.geometry.normals import normals_of
from ssl_net.inference import saving

if TYPE_CHECKING:
    import trimesh


@dataclasses.dataclass(frozen=True)
class Reconstruction:
    """Holds the results for B pictures. Without a pose net, the pose and the colours are None."""

    points: np.ndarray  # (B, n, 3): +y up, front +x, and a diagonal of about 1.
    rotations: np.ndarray | None  # (B, 3, 3): the camera sees a point p at R p + t.
    translations: np.ndarray | None  # (B, 3).
    pictures: np.ndarray  # (B, S, S, 4): what the network saw, from 0 to 1, on black.
    boxes: np.ndarray  # (B, 4): the object's left, top, right and bottom in each upright picture.
    warnings: Sequence[Sequence[str]] = ()  # For each picture, the doubts about its cut-out.

    def __getitem__(self, index: int) -> "Reconstruction":
        """Returns one picture's results, as a batch of one."""
        parts = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        rows = {name: part[[index]] for name, part in parts.items() if isinstance(part, np.ndarray)}
        warnings = [self.warnings[index]] if self.warnings else []
        return dataclasses.replace(self, **rows, warnings=warnings)

    @functools.cached_property
    def colours(self) -> np.ndarray | None:
        """The points' uint8 RGB colours (B, n, 3), taken from the pictures."""
        if self.rotations is None or self.translations is None:
            return None
        scenes = zip(self.points, self.rotations, self.translations, self.pictures, strict=True)
        return np.stack([colours_of(*scene) for scene in scenes])

    @functools.cached_property
    def normals(self) -> np.ndarray:
        """The points' unit normals (B, n, 3), which point outwards."""
        return np.stack([normals_of(cloud) for cloud in self.points])

    @functools.cached_property
    def meshes(self) -> list["trimesh.Trimesh"]:
        """A closed surface around each cloud, in the same frame, with a colour for each vertex."""
        import trimesh

        from ssl_net.geometry.meshing import surface_of

        meshes = [trimesh.Trimesh(*surface_of(cloud), process=False) for cloud in self.points]
        if self.rotations is not None and self.translations is not None:
            for mesh, *view in zip(meshes, *self.poses, self.pictures, strict=True):
                colours = colours_of(np.asarray(mesh.vertices), *view)
                mesh.visual = trimesh.visual.ColorVisuals(mesh, vertex_colors=colours)
        return meshes

    @property
    def poses(self) -> tuple[np.ndarray, np.ndarray]:
        """The rotations and the translations. Weights that give none raise `UserError`."""
        if self.rotations is None or self.translations is None:
            raise UserError("these weights have no pose net, which learns in stage 3")
        return self.rotations, self.translations

    @property
    def camera_points(self) -> np.ndarray:
        """The points (B, n, 3) in the camera's frame: x right, y down and z ahead."""
        rotations, translations = self.poses
        return self.points @ rotations.swapaxes(1, 2) + translations[:, None]

    def save(
        self,
        path: str | os.PathLike,
        mesh: bool = False,
        size: saving.Size | str | None = None,
        frame: str = "object",
    ) -> np.ndarray:
        """Writes a batch of one to a file, in the format of its suffix.

        Args:
            path: The file to replace. OBJ and STL hold a mesh, and XYZ and NPY a cloud.
            mesh: Whether PLY and GLB hold a mesh in place of the cloud.
            size: The longest side, such as `45cm`, or the height, such as `height:0.9m`.
            frame: `object` is upright, and `camera` has x right, y down and z ahead.

        Returns:
            The matrix (4, 4) that takes `points` to the file's axes and units.
        """
        return saving.save(path, self, mesh, size, frame)
