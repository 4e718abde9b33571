import dataclasses
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from ssl_net.errors import UserError
from ssl_net.files.clouds import read_cloud_or_mesh
from ssl_net.geometry import camera
from ssl_net.inference.outputs import plan
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.inference.saving import as_size

RED, BLUE = [255, 0, 0], [0, 0, 255]


@pytest.fixture(scope="module")
def result():
    """A flat cone that stands on its base, and is red above and blue below."""
    cone = trimesh.creation.cone(0.3, 0.4)
    points = trimesh.sample.sample_surface(cone, 2048, seed=0)[0][:, [1, 2, 0]] - [0, 0.2, 0]
    picture = np.zeros((128, 128, 4))
    picture[34:64, 18:110], picture[64:94, 18:110] = [1, 0, 0, 1], [0, 0, 1, 1]
    pose = camera.rotations_at(np.array([0.7]), np.array([0.0])), np.array([[0, 0, 1.4]])
    return Reconstruction(points[None].astype(np.float32), *pose, picture[None], np.zeros((1, 4)))


def loaded(path):
    (geometry,) = trimesh.load_scene(path).geometry.values()
    return geometry


def colours_in(mesh):
    visual = mesh.visual
    found = visual.vertex_colors if visual.kind == "vertex" else visual.vertex_attributes["color"]
    return found[:, :3]


@pytest.mark.parametrize(
    ("form", "up", "unit"), [("obj", 1, 1), ("glb", 1, 1), ("ply", 2, 1), ("stl", 2, 1000)]
)
def test_a_mesh_is_closed_upright_coloured_and_of_its_size(result, form, up, unit):
    transform = result.save(f"a.{form}", mesh=True, size="height:25cm")
    mesh = loaded(f"a.{form}")
    assert mesh.is_volume and mesh.body_count == 1
    assert mesh.extents[up] == pytest.approx(0.25 * unit)
    assert mesh.center_mass[up] < -0.03 * unit, "the cone stands on its base"
    assert_allclose(result.meshes[0].copy().apply_transform(transform).bounds, mesh.bounds, 1e-5)
    if form != "stl":
        heights = mesh.vertices[:, up]
        assert np.median(colours_in(mesh)[heights > 0.05], axis=0).tolist() == RED
        assert np.median(colours_in(mesh)[heights < -0.05], axis=0).tolist() == BLUE
    assert [path.name for path in Path().iterdir()] == [f"a.{form}"]


def test_an_stl_file_with_no_size_can_be_printed(result):
    result.save("a.STL")
    assert trimesh.load("a.STL").extents.max() == pytest.approx(100)


@pytest.mark.parametrize("form", ["ply", "glb", "xyz", "npy"])
def test_a_cloud_keeps_its_axes_and_takes_a_size(result, form):
    result.save(f"a.{form}", size="2 in")
    expected = result.points[0] * 0.0508 / np.ptp(result.points[0], axis=0).max()
    points = loaded("a.glb").vertices if form == "glb" else read_cloud_or_mesh(Path(f"a.{form}"))
    assert_allclose(points, expected, atol=1e-6)


def test_normals_turn_with_the_cloud(result):
    expected = (result.normals[0] @ result.rotations[0].T).astype(np.float32)
    for form in ("ply", "glb"):
        result.save(f"a.{form}", frame="camera", size="3m")
    with open("a.ply", "rb") as file:
        assert_allclose(trimesh.exchange.ply.load_ply(file)["vertex_normals"], expected, atol=1e-6)
    content = Path("a.glb").read_bytes()
    assert b'"NORMAL"' in content
    assert isinstance(loaded("a.glb"), trimesh.PointCloud)


def test_a_mesh_in_the_cameras_frame_is_not_turned_upright(result):
    result.save("a.ply", mesh=True, frame="camera")
    assert_allclose(
        loaded("a.ply").bounds, trimesh.PointCloud(result.camera_points[0]).bounds, 0, 0.04
    )


@pytest.mark.parametrize("form", ["ply", "glb", "obj"])
def test_weights_with_no_pose_give_files_with_no_colours(result, form):
    plain = dataclasses.replace(result, rotations=None, translations=None)
    plain.save(f"a.{form}")
    assert len(loaded(f"a.{form}").vertices) >= 2048
    with pytest.raises(UserError, match="no pose net"):
        plain.save(f"b.{form}", frame="camera")


@pytest.mark.parametrize("text", ["45", "cm", "0mm", "-3cm", "1.2.3m", "nanm", "width:3m", "4,5cm"])
def test_a_size_needs_a_positive_number_and_a_unit(text):
    with pytest.raises(UserError, match="such as 45cm"):
        as_size(text)


def test_the_format_says_whether_a_file_gets_a_mesh():
    def is_mesh(out, form=None, mesh=False):
        return plan([Path("a.png")], None, out, form, None, mesh)[0].is_mesh

    assert is_mesh("a.obj") and is_mesh("out", "stl") and is_mesh("out", mesh=True)
    assert not is_mesh("a.glb")
    with pytest.raises(UserError, match="holds no mesh"):
        is_mesh("a.npy", mesh=True)
