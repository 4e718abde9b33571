"""Draws a mesh by casting rays with Embree: no GPU or display is needed."""

import numpy as np
from embreex import mesh_construction, rtcore_scene

from ssl_net.geometry import camera
from ssl_net.geometry.mesh import Mesh

SAMPLES_PER_SIDE = 2
_AMBIENT, _KEY_LIGHT, _HEADLIGHT = 0.3, 0.45, 0.25
# Light that does not depend on the colour, so that black objects show against black.
_SHEEN = 0.12


class Renderer:
    """Makes shaded, anti-aliased views of one mesh, which must be in the project's frame."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        triangles = mesh.vertices[mesh.faces]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        self._normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        self._corners = triangles[:, 0]
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, triangles.astype(np.float32))

    def render(
        self, rotation: np.ndarray, translation: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """One view from the camera R (3, 3), t (3,), lit from above and from a random side.

        Returns:
            uint8 RGBA (137, 137, 4) with straight alpha.
        """
        view = np.zeros((camera.VIEW_SIZE, camera.VIEW_SIZE, 4), np.uint8)
        # Rays outside the mesh's outline would hit nothing.
        outline = camera.project(self._mesh.vertices, rotation, translation).T.copy()
        left, top = np.clip(np.floor(outline.min(axis=1)), 0, camera.VIEW_SIZE - 1).astype(int)
        right, bottom = np.clip(outline.max(axis=1) + 1, 1, camera.VIEW_SIZE).astype(int)

        eye = -translation @ rotation
        directions = _ray_directions(np.arange(left, right), np.arange(top, bottom), rotation)
        rays = directions.reshape(-1, 3)
        hits = self._scene.run(np.tile(eye.astype(np.float32), (len(rays), 1)), rays)

        # A miss has index -1, which reads the transparent last row.
        palette = np.zeros((len(self._normals) + 1, 4), np.float32)
        palette[:-1, :3] = self._shade(eye, rotation, rng)
        palette[:-1, 3] = 1
        pixels = palette.take(hits.reshape(directions.shape[:-1]), axis=0).mean(axis=0)
        pixels[..., :3] /= np.maximum(pixels[..., 3:], 1e-6)
        view[top:bottom, left:right] = np.rint(255 * pixels)
        return view

    def _shade(self, eye: np.ndarray, rotation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """RGB (F, 3) of each face's visible side; real meshes are not wound consistently."""
        side = np.sign(np.einsum("fk,fk->f", self._normals, eye - self._corners))
        key = np.array([rng.uniform(-0.8, 0.8), -1.0, -0.6]) @ rotation
        to_key = np.maximum(side * (self._normals @ key) / np.linalg.norm(key), 0)
        to_eye = np.abs(self._normals @ rotation[2])
        light = (_AMBIENT + _KEY_LIGHT * to_key + _HEADLIGHT * to_eye)[:, None]
        return light * (_SHEEN + (1 - _SHEEN) * self._mesh.colours)


def _ray_directions(columns: np.ndarray, rows: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """(samples a pixel, rows, columns, 3) in the object's frame."""
    offsets = (np.arange(SAMPLES_PER_SIDE) + 0.5) / SAMPLES_PER_SIDE - camera.VIEW_SIZE / 2
    across = np.add.outer(offsets, columns)[..., None] / camera.FOCAL_LENGTH * rotation[0]
    down = np.add.outer(offsets, rows)[..., None] / camera.FOCAL_LENGTH * rotation[1] + rotation[2]
    directions = down.astype(np.float32)[:, None, :, None] + across.astype(np.float32)[:, None]
    return directions.reshape(-1, len(rows), len(columns), 3)
