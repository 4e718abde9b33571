from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from lib.mixture import mixture_source
from lib.reshaping import reshaped
from ssl_net.data.rendering.shapes import Shots
from ssl_net.data.sources.mesh_folder import mesh_source
from ssl_net.data.sources.procedural import generate
from ssl_net.geometry.frames import Axes, centred


@pytest.fixture
def folder():
    Path("meshes/chair").mkdir(parents=True)
    for split in ("train", "val", "test"):
        trimesh.creation.box((1, 2, 3)).export(f"meshes/chair/{split}.ply")
    Path("splits.csv").write_text("id,split\ntrain,train\nval,val\ntest,test\n")
    return mesh_source(Path("meshes"), Path("splits.csv"), Axes(), Shots(2), 0)


def test_only_training_meshes_are_trained_on_and_validation_is_untouched(folder):
    mixture = mixture_source([folder], seed=0)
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
