"""Writes ShapeNet's published layouts from other meshes, with no code of the package's readers.

The camera, the frames and the file names are written out here as their publishers define them.
"""

import hashlib
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image, ImageDraw

CHAIR, TABLE = "03001627", "04379243"
FOCAL_LENGTH = 137 * 35 / 32


def normalised(mesh):
    mesh = trimesh.Trimesh(mesh.vertices - mesh.bounds.mean(axis=0), mesh.faces, process=False)
    return mesh.apply_scale(1 / np.linalg.norm(mesh.extents))


def lopsided_chair(seed):
    """It faces +x, and has one arm, so that no turn or mirror leaves it the same."""
    back, arm = np.random.default_rng(seed).uniform(0.6, 1.1, 2)
    boxes = [
        [(0, 0, 0), (1, 0.3, 0.8)],
        [(0, 0, 0), (0.15, 0.6 + back, 0.8)],
        [(0, 0, 0.7), (arm, 0.8, 0.8)],
    ]
    return normalised(trimesh.util.concatenate([trimesh.creation.box(bounds=b) for b in boxes]))


def camera_matrix(azimuth, elevation, ratio):
    a, e = np.radians([azimuth, elevation])
    return np.array(
        [
            [np.sin(a), 0, -np.cos(a), 0],
            [np.sin(e) * np.cos(a), -np.cos(e), np.sin(e) * np.sin(a), 0],
            [-np.cos(e) * np.cos(a), -np.sin(e), -np.cos(e) * np.sin(a), 1.75 * ratio],
        ]
    )


class Model:
    """A mesh in ShapeNetCore v1's frame, with some views of it."""

    def __init__(self, synset, model_id, mesh=None, views=4):
        seed = int.from_bytes(hashlib.sha256(f"{synset}/{model_id}".encode()).digest()[:4])
        self.synset, self.id, self.seed = synset, model_id, seed
        self.mesh = lopsided_chair(seed) if mesh is None else normalised(mesh)
        rng = np.random.default_rng(seed)
        self.cameras = rng.uniform([0, 25, 0.65], [360, 30, 0.95], (views, 3))

    def folder(self, root, *below):
        folder = Path(root, self.synset, self.id, *below)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def points(self, count):
        return trimesh.sample.sample_surface(self.mesh, count, seed=self.seed + count)[0]

    def picture(self, camera):
        matrix = camera_matrix(*camera)
        seen = self.mesh.triangles @ matrix[:, :3].T + matrix[:, 3]
        large = Image.new("RGBA", (4 * 137, 4 * 137))
        draw = ImageDraw.Draw(large)
        for triangle in 4 * (68.5 + FOCAL_LENGTH * seen[..., :2] / seen[..., 2:]):
            draw.polygon(triangle.ravel().tolist(), (150, 90, 40, 255))
        return large.reduce(4)


def write_renderings(root, models, line_end="\n"):
    for model in models:
        folder = model.folder(root, "rendering")
        for number, camera in enumerate(model.cameras):
            model.picture(camera).save(folder / f"{number:02d}.png")
        lines = [f"{a} {e} 0 {ratio} 25{line_end}" for a, e, ratio in model.cameras]
        (folder / "rendering_metadata.txt").write_bytes("".join(lines).encode())


def write_lmnet(root, models):
    """Its (x, y, z) is our (z, -x, -y), and it is not centred."""
    for model in models:
        for count in (1024, 2048):
            front, up, side = model.points(count).T
            cloud = np.column_stack([-up, -side, front]) + np.array([0.1, -0.2, 0.05])
            dtype = np.float32 if model.seed % 2 else np.float64
            np.save(model.folder(root) / f"pointcloud_{count}.npy", cloud.astype(dtype))


def obj_text(vertices, faces):
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    return "\n".join(["mtllib absent.mtl", *lines, ""])


def write_core_v1(root, models):
    for model in models:
        text = obj_text(model.mesh.vertices, model.mesh.faces)
        (model.folder(root) / "model.obj").write_text(text)


def write_core_v2(root, models):
    """Its (x, y, z) is our (-z, y, x). A stray line has spoilt its scale and its centre."""
    for model in models:
        front, up, side = model.mesh.vertices.T
        vertices = 0.6 * np.column_stack([side, up, -front]) + 0.1
        text = obj_text(vertices, model.mesh.faces) + "v -0.5 -0.5 -0.5\nl 1 -1\n"
        (model.folder(root, "models") / "model_normalized.obj").write_text(text)


def write_occupancy(root, models):
    intrinsics = np.array([[FOCAL_LENGTH, 0, 68.5], [0, FOCAL_LENGTH, 68.5], [0, 0, 1]])
    for model in models:
        loc, scale = np.array([0.02, -0.03, 0.01]), model.mesh.extents.max()
        points = np.float16((model.points(100_000) - loc) / scale)
        cloud = model.folder(root) / "pointcloud.npz"
        np.savez(cloud, points=points, normals=points, loc=loc, scale=scale)
        folder, matrices = model.folder(root, "img_choy2016"), {}
        for number, camera in enumerate(model.cameras):
            white = Image.new("RGBA", (137, 137), "white")
            white.alpha_composite(model.picture(camera))
            white.convert("L" if number == 1 else "RGB").save(folder / f"{number:03d}.jpg")
            matrices[f"world_mat_{number}"] = camera_matrix(*camera)
            matrices[f"camera_mat_{number}"] = intrinsics
        np.savez(folder / "cameras.npz", **matrices)
        model.folder(root, "other_views")
        Path(root, model.synset, "train.lst").write_text(model.id)
