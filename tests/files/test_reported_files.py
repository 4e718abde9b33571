"""Meshes, clouds and pictures as people really save them, each against a clean twin."""

import csv

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from support.segmentation import forbid_sam, require_sam

import ssl_net
from ssl_net.files.clouds import read_cloud_or_mesh
from ssl_net.files.meshes import read_mesh
from ssl_net.geometry.frames import to_unit_side
from ssl_net.geometry.mesh import area_vectors
from ssl_net.preprocessing.photographs import find_object

NEED_SAM = ("shadow", "watermark", "wall-and-floor", "white-part")


def rows_of(shared_data, kind):
    """Returns the paths of each case's file, its mask if it has one, and its twin."""
    folder = shared_data / "reported"
    with (folder / "cases.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith(kind)]
    assert rows
    return [[folder / r[k] if r[k] else None for k in ("file", "mask", "twin")] for r in rows]


def cases(shared_data, kind):
    """Returns each file with its twin, which another library reads."""
    rows = rows_of(shared_data, kind)
    return [(path, trimesh.load(twin, process=False)) for path, _, twin in rows]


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


@pytest.mark.parametrize("with_sam", [False, True])
def test_every_picture_gives_its_twins_cloud(shared_data, monkeypatch, with_sam):
    require_sam() if with_sam else forbid_sam(monkeypatch)
    predictor = ssl_net.load()
    for path, mask, twin in rows_of(shared_data, "pictures"):
        if (path.stem in NEED_SAM) != with_sam:
            continue
        cutout = find_object(path, mask)
        result = predictor.reconstruct([cutout, find_object(twin)])
        a, b = map(to_unit_side, result.points)
        distance = 100 * (KDTree(a).query(b)[0].mean() + KDTree(b).query(a)[0].mean())
        assert distance < 5, path.name
        assert_allclose(*result.colours.mean(axis=1), atol=15, err_msg=path.name)
        assert cutout.warnings == (), path.name
