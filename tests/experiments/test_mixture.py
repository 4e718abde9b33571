from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from lib.everyday import everyday_source
from lib.fronts import with_a_front
from lib.mixture import mixture_source
from lib.moulded import moulded
from lib.reshaping import reshaped
from lib.snapshots import worn
from ssl_net.data.rendering.shapes import Shots, in_project_frame
from ssl_net.data.sources.mesh_folder import mesh_source
from ssl_net.data.sources.procedural import generate
from ssl_net.files.pictures import decode_pngs
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes, centred


@pytest.fixture
def folder():
    Path("meshes/chair").mkdir(parents=True)
    for split in ("train", "val", "test"):
        trimesh.creation.box((1, 2, 3)).export(f"meshes/chair/{split}.ply")
    Path("splits.csv").write_text("id,split\ntrain,train\nval,val\ntest,test\n")
    return mesh_source(Path("meshes"), Path("splits.csv"), Axes(), Shots(2), 0)


ROUNDS = {
    "first": lambda folder, **more: mixture_source([folder], seed=0, **more),
    "second": lambda folder, **more: everyday_source(folder, [], seed=0, **more),
}


@pytest.mark.parametrize("round_", ROUNDS)
def test_only_training_meshes_are_trained_on_and_validation_is_untouched(folder, round_):
    mixture = ROUNDS[round_](folder)
    read = {"train": set(), "val": set()}
    for recipe in mixture.recipes:
        read[mixture.splits.given[recipe.name]] |= {path.stem for path in recipe.files}
    assert read == {"train": {"train"}, "val": {"val"}}
    assert len({recipe.name for recipe in mixture.recipes}) == len(mixture.recipes)
    assert next(r for r in folder.recipes if r.name[1] == "val") in mixture.recipes


def test_every_builder_makes_shapes_that_show(folder):
    for recipe in mixture_source([folder], seed=0, share=0.006).recipes:
        draft = recipe.make()
        assert_allclose(np.linalg.norm(np.ptp(draft.surface, axis=0)), 1, atol=0.1)
        assert min(map(len, draft.views.pngs)) > 300, recipe.name


@pytest.mark.parametrize("seed", range(20))
def test_a_reshaped_bench_stays_symmetric_and_wider_than_deep(seed):
    mesh = generate("bench", seed, 0)
    mesh = mesh._replace(vertices=np.concatenate([mesh.vertices, mesh.vertices * [1, 1, -1]]))
    changed = reshaped(mesh, np.random.default_rng(seed))
    left, right = np.split(centred(changed.vertices), 2)
    assert_allclose(left, right * [1, 1, -1], atol=1e-9)
    assert_array_equal(changed.faces, mesh.faces)
    before, after = (np.ptp(m.vertices, axis=0) for m in (mesh, changed))
    assert after[2] > after[0]
    assert not np.allclose(after / after[2], before / before[2], rtol=1e-3)


def test_a_snapshots_camera_lays_the_surface_on_its_mask(folder):
    recipes = everyday_source(folder, [], seed=0, share=0.001).recipes
    for recipe in (r for r in recipes if r.name[0] == "moulded" or "copy" in r.name[1]):
        draft = recipe.make()
        for alpha, *pose in zip(
            decode_pngs(draft.views.pngs, 137)[..., 3], *draft.views[1:4], strict=True
        ):
            columns, rows = camera.project(draft.surface, *pose).astype(int).clip(0, 136).T
            assert (alpha[rows, columns] > 0).mean() > 0.75, recipe.name


@pytest.mark.parametrize("degrees", [0, 42, 90, 180, 252])
def test_a_turned_chair_gets_its_front_back(degrees):
    chair = in_project_frame(generate("chair", 0, 0), Axes())
    turn = Rotation.from_euler("y", degrees, degrees=True)
    found = with_a_front(chair._replace(vertices=turn.apply(chair.vertices)))
    assert_allclose(found.vertices, chair.vertices, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_a_moulded_shape_is_closed(seed):
    mesh = moulded(np.random.default_rng(seed))
    assert trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).is_watertight


@pytest.mark.parametrize("seed", range(10))
def test_wear_keeps_a_rod_that_is_one_pixel_thin(seed):
    view = np.zeros((137, 137, 4), np.uint8)
    view[20:110, 70] = 255
    assert worn(view, np.random.default_rng(seed))[..., 3].sum() > 0.8 * view[..., 3].sum()
