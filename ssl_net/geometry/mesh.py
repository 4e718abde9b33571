"""A coloured triangle mesh, and points on it."""

from typing import NamedTuple

import numpy as np


class Textures(NamedTuple):
    """The pictures that a mesh's faces are covered with. They repeat beyond 0 and 1."""

    pictures: list[np.ndarray]  # Each uint8 (H, W, 3).
    of_faces: np.ndarray  # (F,): each face's picture, or -1 for none.
    uvs: np.ndarray  # (F, 3, 2): of each corner, from the picture's bottom left.


class Mesh(NamedTuple):
    """Vertices (V, 3), faces (F, 3) as indices into them, and RGB colours (F, 3) from 0 to 1.

    A face's texture, if it has one, is multiplied by its colour.
    """

    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray
    textures: Textures | None = None


def area_vectors(mesh: Mesh) -> np.ndarray:
    """Returns each face's normal (F, 3), as long as twice its area."""
    first, second, third = mesh.vertices[mesh.faces.T]
    return np.cross(second - first, third - first)


def sample_surface(mesh: Mesh, count: int, rng: np.random.Generator) -> np.ndarray:
    """Returns random points, float32 (count, 3), spread uniformly over the surface."""
    running_area = np.cumsum(np.linalg.norm(area_vectors(mesh), axis=1))
    lots = rng.random(count) * running_area[-1]
    order, faces = np.argsort(lots), np.empty(count, int)
    faces[order] = np.searchsorted(running_area, lots[order])  # Sorted keys are far faster.
    first, second, third = mesh.vertices.take(mesh.faces.take(faces, axis=0).T, axis=0)
    u, v = rng.random((count, 2)).T
    # The far half of the two edges' parallelogram is turned back onto the face.
    u, v = np.abs([u, v] - (u + v > 1).astype(float))[..., None]
    return (u * (second - first) + v * (third - first) + first).astype(np.float32)
