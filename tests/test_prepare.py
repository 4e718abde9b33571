import io
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial import KDTree
from support import contents, cut_in_half, refusal, ssl_net

from ssl_net.data import procedural
from ssl_net.data.renderer import Renderer
from ssl_net.data.store import Model, Store, Views, write_store
from ssl_net.errors import UserError
from ssl_net.files.meshes import read_mesh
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
        alpha = renderer.render(*pose, rng)[..., 3] / 255
        outline = camera.project(corners, *pose)
        assert_allclose(alpha.sum(), abs(np.linalg.det(outline[1:] - outline[0])) / 2, atol=5)
        centre = (np.indices(alpha.shape)[::-1] * alpha).sum(axis=(1, 2)) / alpha.sum() + 0.5
        assert_allclose(centre, outline.mean(axis=0), atol=0.25)


def test_a_texture_and_a_material_give_their_colours():
    box = red_box()
    green = Image.new("RGB", (4, 4), (0, 255, 0))
    box.visual = trimesh.visual.TextureVisuals(uv=np.full((8, 2), 0.5), image=green)
    box.export("textured.glb")
    assert_allclose(read_mesh(Path("textured.glb")).colours, [(0, 1, 0)] * 12, atol=0.01)
    Path("blue.mtl").write_text("newmtl blue\nKd 0 0 1\n")
    Path("blue.obj").write_text(
        "mtllib blue.mtl\nusemtl blue\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    )
    assert_allclose(read_mesh(Path("blue.obj")).colours, [(0, 0, 1)])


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


def test_a_cut_off_mesh_is_named_and_the_old_data_stays(meshes):
    cut_in_half(meshes / "boxes é" / "a.ply")
    Path("out").mkdir()
    Path("out/x.h5").write_text("earlier")
    assert "exists" in refusal("prepare", f"--meshes={meshes}", "--out=out/x.h5")
    assert "a.ply" in refusal("prepare", f"--meshes={meshes}", "--out=out/x.h5", "--overwrite")
    assert contents("out") == {"x.h5": b"earlier"}
    assert len(list(Path("out").iterdir())) == 1


@pytest.mark.parametrize("text", ["", "v 0 0 0\n", "v 0 0 0\nv nan 0 0\nv 0 1 0\nf 1 2 3\n"])
def test_a_mesh_without_a_surface_is_refused(text):
    Path("x.obj").write_text(text)
    with pytest.raises(UserError, match=r"x\.obj"):
        read_mesh(Path("x.obj"))


def synthetic_models(count):
    for number in range(count):
        views = number % 3 + 1
        pngs = [bytes([number % 256, view, 0]) * 1000 for view in range(views)]
        poses = np.full((views, 3, 3), number), np.ones((views, 3))
        cloud = np.full((2048, 3), number)
        yield Model(
            "c", str(number), "train", cloud, cloud[:1024], Views(pngs, *poses, [1] * views)
        )


def test_the_store_holds_any_number_of_views_a_model():
    write_store(Path("x.h5"), synthetic_models(4), "meshes")
    with Store(Path("x.h5")) as store:
        views = np.array([6, 0, 4])
        assert store.names_of(views) == [("c", "3", 0), ("c", "0", 0), ("c", "2", 1)]
        assert store.pngs(views)[2] == bytes([2, 1, 0]) * 1000
        assert_array_equal(store.poses(views)[0][:, 0, 0], [3, 0, 2])
        assert_array_equal(store.clouds(store.models_of(views))[:, 0, 0], [3, 0, 2])


def test_the_store_is_never_held_in_memory():
    tracemalloc.start()
    write_store(Path("x.h5"), synthetic_models(300), "meshes")
    with Store(Path("x.h5")) as store:
        store.clouds(np.array([0, 299]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path("x.h5").stat().st_size / 10


def test_a_store_from_a_later_version_is_refused(data):
    with h5py.File(shutil.copy(data, "x.h5"), "r+") as file:
        file.attrs["version"] += 1
    with pytest.raises(UserError, match="later ssl-net"):
        Store(Path("x.h5"))
