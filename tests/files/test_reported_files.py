"""Meshes and clouds as people really save them, each against a clean twin."""

import csv

import numpy as np
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from ssl_net.files.clouds import read_cloud_or_mesh
from ssl_net.files.meshes import read_mesh
from ssl_net.geometry.mesh import area_vectors


def cases(shared_data, kind):
    """Returns each file with its twin, which another library reads."""
    folder = shared_data / "reported"
    with (folder / "cases.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith(kind)]
    assert rows
    return [(folder / r["file"], trimesh.load(folder / r["twin"], process=False)) for r in rows]


def test_every_mesh_has_its_twins_triangles(shared_data):
    for path, twin in cases(shared_data, "meshes"):
        mesh = read_mesh(path)
        areas = np.linalg.norm(area_vectors(mesh), axis=1) / 2
        centres = mesh.vertices[mesh.faces].mean(axis=1)[areas > 0]
        assert len(centres) == len(twin.faces), path
        assert KDTree(centres).query(twin.triangles_center)[0].max() < 1e-3 * twin.scale, path
        assert_allclose(areas.sum(), twin.area, rtol=1e-3, err_msg=path.name)


def test_every_cloud_has_its_twins_points(shared_data):
    for path, twin in cases(shared_data, "clouds"):
        points = read_cloud_or_mesh(path)
        assert_allclose(points, twin.vertices, rtol=0, atol=1e-5 * twin.scale, err_msg=path.name)
