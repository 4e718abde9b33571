"""Prepares a mesh the plain way: trimesh, Embree at 2 x 2 samples a pixel, NumPy and Pillow."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ssl_net.geometry import camera


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Returns a farthest-point sample of points (m, 3).

    It works on float32 columns, which NumPy is fastest with.
    """
    x, y, z = np.ascontiguousarray(points.T, np.float32)
    distances, chosen = np.full(len(x), np.inf, np.float32), [0]
    for _ in range(count - 1):
        last = chosen[-1]
        squared = (x - x[last]) ** 2 + (y - y[last]) ** 2 + (z - z[last]) ** 2
        np.minimum(distances, squared, out=distances)
        chosen.append(int(distances.argmax()))
    return points[chosen]


def prepare_plainly(path: Path, rng: np.random.Generator) -> tuple[list[bytes], list[np.ndarray]]:
    """Returns 24 PNG views and two clouds, as `ssl-net prepare` makes. Nothing is written."""
    mesh: Any = trimesh.load_mesh(path, process=False)
    mesh.apply_translation(-mesh.bounds.mean(axis=0)).apply_scale(1 / mesh.scale)
    size = 2 * camera.VIEW_SIZE
    steps = ((np.arange(size) + 0.5) / 2 - camera.VIEW_SIZE / 2) / camera.FOCAL_LENGTH
    ahead = np.dstack([*np.meshgrid(steps, steps), np.ones((size, size))]).reshape(-1, 3)

    pngs = []
    for rotation, translation in zip(*camera.random_cameras(24, rng), strict=True):
        origins = np.tile(-translation @ rotation, (len(ahead), 1))
        faces = mesh.ray.intersects_first(origins, ahead @ rotation)
        palette = np.zeros((len(mesh.faces) + 1, 4), np.uint8)
        light = 0.3 + 0.7 * np.abs(mesh.face_normals @ rotation[2])
        palette[:-1, :3], palette[:-1, 3] = mesh.visual.face_colors[:, :3] * light[:, None], 255
        png = io.BytesIO()
        Image.fromarray(palette[faces].reshape(size, size, 4)).reduce(2).save(png, "png")
        pngs.append(png.getvalue())
    return pngs, [farthest_points(mesh.sample(16384), count) for count in (2048, 1024)]
