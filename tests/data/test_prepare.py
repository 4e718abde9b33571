import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial import KDTree
from support import contents, cut_in_half, prepared, problems_of, refusal, ssl_net

from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.sources import procedural
from ssl_net.data.store import Store
from ssl_net.geometry import camera
from ssl_net.geometry.frames import bounding_box
from ssl_net.geometry.mesh import Mesh
from ssl_net.geometry.silhouettes import iou, project_silhouettes


def red_box():
    box = trimesh.creation.box((20, 30, 60)).apply_translation((500, 0, -70))
    box.visual.vertex_colors = (255, 0, 0, 255)
    return box


@pytest.fixture
def meshes():
    folder = Path("my meshes", "boxes é")
    folder.mkdir(parents=True)
    for name in ("a.ply", "b.OBJ", "c.stl", "d.glb", "e.off"):
        red_box().export(folder / name, file_type=name[2:].lower())
    (folder / "._a.ply").write_bytes(b"left by macOS")
    return folder.parent


def test_meshes_in_any_format_and_units_become_a_data_set(meshes):
    ssl_net("prepare", f"--meshes={meshes}", "--out=new/x.h5")
    with Store(Path("new/x.h5")) as store:
        assert list(store.ids) == list("abcde")
        assert set(store.categories) == {"boxes é"}
        assert set(store.splits) == {"train", "val", "test"}
        assert list(store.view_counts) == [24] * 5
        assert not store.is_generated
        clouds, truths = store.clouds(np.arange(5)), store.truths(np.arange(5))
        view = np.array(Image.open(io.BytesIO(store.pngs(np.array([0]))[0])))

    assert_allclose(bounding_box(clouds)[0], 0, atol=1e-6)
    assert_allclose(bounding_box(clouds)[1][:, 0], [[2 / 7, 3 / 7, 6 / 7]] * 5, atol=1e-6)
    gaps = KDTree(clouds[0]).query(clouds[0], k=2)[0][:, 1]
    assert gaps.min() > 0.5 * gaps.max(), "farthest-point samples are evenly spaced"
    assert KDTree(clouds[0]).query(truths[0])[0].min() > 0, "the truth is another sample"
    assert view.shape == (137, 137, 4)
    assert len(np.unique(view[..., 3])) > 2, "edges are anti-aliased"
    solid = view[view[..., 3] == 255]
    assert (solid[:, 0] > 3 * solid[:, 1].astype(int)).all(), "it is red"
    assert np.ptp(solid[:, 0]) > 20, "it is shaded"


def test_the_renderer_covers_the_pixels_that_the_camera_projects_to():
    corners = np.array([[0.1, 0.3, 0.2], [-0.2, -0.1, 0.3], [0.1, 0.0, -0.3]])
    renderer = Renderer(Mesh(corners, np.array([[0, 1, 2]]), np.ones((1, 3))))
    rng = np.random.default_rng(0)
    for pose in zip(*camera.random_cameras(8, rng), strict=True):
        alpha = renderer.render(*pose, studio(rng))[..., 3] / 255
        outline = camera.project(corners, *pose)
        assert_allclose(alpha.sum(), abs(np.linalg.det(outline[1:] - outline[0])) / 2, atol=5)
        centre = (np.indices(alpha.shape)[::-1] * alpha).sum(axis=(1, 2)) / alpha.sum() + 0.5
        assert_allclose(centre, outline.mean(axis=0), atol=0.25)


def test_a_rod_half_a_pixel_wide_has_no_gaps():
    rod = trimesh.creation.box((0.005, 0.8, 0.005))
    renderer = Renderer(Mesh(rod.vertices, rod.faces, np.ones((12, 3))))
    rng = np.random.default_rng(0)
    for rotation in camera.rotations_at(rng.uniform(0, 7, 30), np.zeros(30)):
        view = renderer.render(rotation, np.array([rng.uniform(-0.1, 0.1), 0, 1.4]), studio(rng))
        assert (view[30:107, :, 3].sum(axis=1) >= 127).all()


def test_up_and_front_turn_the_meshes(meshes):
    with prepared(f"--meshes={meshes}", "--views=1", "--up=+z", "--front=-y") as store:
        sides = bounding_box(store.clouds(np.array([0])))[1]
    assert_allclose(sides[0, 0], [3 / 7, 6 / 7, 2 / 7], atol=1e-6)


def test_real_meshes_line_up_with_their_views(shared_data):
    for category in ("car", "chair", "table"):
        Path("real", category).mkdir(parents=True)
        shutil.copy(min((shared_data / "open-shapes" / category).iterdir()), Path("real", category))
    ssl_net("prepare", "--meshes=real", "--views=6", "--out=x.h5")
    with Store(Path("x.h5")) as store:
        views = np.arange(18)
        projected = project_silhouettes(store.clouds(store.models_of(views)), *store.poses(views))
        drawn = np.stack([Image.open(io.BytesIO(png)) for png in store.pngs(views)])
    assert iou(projected, drawn[:, 4:132, 4:132, 3:] / 255).mean() > 0.8


def test_the_seed_decides_the_data(data, store):
    for seed in (0, 1):
        ssl_net("prepare", "--procedural=39", "--views=2", f"--seed={seed}", f"--out={seed}.h5")
    with Store(Path("0.h5")) as same, Store(Path("1.h5")) as other:
        assert store.fingerprint == same.fingerprint != other.fingerprint


def test_generated_data_has_13_categories_in_every_split(store):
    assert store.is_generated
    for split in ("train", "val", "test"):
        assert len(set(store.categories[store.models_in(split)])) == 13


@pytest.mark.parametrize("category", procedural.BUILDERS)
def test_generated_shapes_are_finite_and_differ(category):
    meshes = [procedural.generate(category, number, seed=0) for number in range(30)]
    assert all(np.isfinite(mesh.vertices).all() for mesh in meshes)
    assert len({bounding_box(mesh.vertices)[1].tobytes() for mesh in meshes}) > 20


def test_a_broken_mesh_is_skipped_and_listed_and_the_rest_fill_the_splits(meshes, capsys):
    cut_in_half(meshes / "boxes é" / "a.ply")
    (meshes / "boxes é" / "=$1_^$.step").touch()
    with prepared(f"--meshes={meshes}", "--views=1") as store:
        assert list(store.ids) == list("bcde")
        assert set(store.splits) == {"train", "val", "test"}
        assert "cut off" in problems_of(store)["a"]
    assert "is STEP" in capsys.readouterr().out
    assert "boxes é,'=$1_^$,skipped," in Path("x.problems.csv").read_text(encoding="utf-8")


def test_with_no_usable_mesh_the_old_data_stays():
    Path("cad").mkdir()
    Path("cad/a.stp").touch()
    Path("out").mkdir()
    Path("out/x.h5").write_text("earlier")
    assert "exists" in refusal("prepare", "--meshes=cad", "--out=out/x.h5")
    message = refusal("prepare", "--meshes=cad", "--out=out/x.h5", "--overwrite")
    assert "none is usable" in message
    assert "a.stp is STEP" in message
    assert contents("out") == {"x.h5": b"earlier"}
    assert len(list(Path("out").iterdir())) == 1
