import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from support import contents, refusal, ssl_net, trained_model

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.evaluation.frame_check import require_same_frame
from ssl_net.evaluation.methods import TrainedModel
from ssl_net.evaluation.saved_clouds import SavedClouds
from ssl_net.geometry.frames import ALL_AXES, Axes


def save(store, change=lambda cloud, view: cloud, folder="clouds"):
    """The true clouds of the test split as predictions, and their paths."""
    views = store.views_of(store.models_in("test"))
    paths = []
    for view, (category, model_id, number) in zip(views, store.names_of(views), strict=True):
        path = Path(folder, category, model_id, f"{number:02d}.npy")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, change(store.clouds(store.models_of(view[None]))[0], view))
        paths.append(path)
    return paths


def scored(data, *flags):
    ssl_net("evaluate", "--predictions=clouds", f"--data={data}", *flags)
    return json.loads(Path("clouds-eval/metrics.json").read_text())


def test_a_runs_own_clouds_score_as_the_run_does_in_any_axes_and_units(trained, store, data):
    method, axes = TrainedModel(trained_model(trained), store), Axes("+z", "-y")
    views = method.views_in("test")
    clouds = dict(zip(views, method.clouds_for(views), strict=True))
    save(store, lambda _, view: 1e5 + 30 * np.float64(clouds[view]) @ axes.rotation)
    ssl_net("evaluate", f"--run_dir={trained}", "--out=own")
    found = scored(data, "--up=+z", "--front=-y", "--nocheck_frame")
    for name, value in json.loads(Path("own/metrics.json").read_text())["mean"].items():
        assert_allclose(found["mean"][name], value, 1e-3)
    assert found["pose"] is None


def test_missing_views_show_in_the_coverage(store, data, capsys):
    paths = save(store)
    shutil.rmtree("clouds/plane")
    paths[0].unlink()
    trimesh.PointCloud(np.load(paths[2])[:1024]).export(paths[2].with_name("0.PLY"), "ply")
    paths[2].unlink()
    Path(paths[2].parent, "notes.txt").write_text("not a cloud")
    metrics, printed = scored(data), " ".join(capsys.readouterr().out.split())
    assert (metrics["coverage"]["models"], metrics["coverage"]["of"]) == (11, 13)
    assert "bench 1 0.0%" in printed
    assert "mean 12 84.6%" in printed
    assert "the mean leaves out: plane" in printed
    assert "no comparison with the paper's Tables 2 and 3: the data is not ShapeNet" in printed
    assert abs(metrics["mean"]["cd"] - metrics["floor"]["mean"]["cd"]) < 0.1


def test_folders_match_in_any_letter_case_and_what_is_skipped_is_named(store, capsys):
    paths = save(store)
    Path("clouds/table").rename("clouds/Table")
    Path("clouds/lamp").rename("clouds/lamps")
    paths[0].rename(paths[0].with_stem("first"))
    method = SavedClouds(Path("clouds"), store, "test", Axes())
    assert len(method.views_in("test")) == len(paths) - 3
    misnamed, unknown = capsys.readouterr().out.splitlines()
    assert misnamed.startswith("Skipped 1 ") and misnamed.endswith("first.npy")
    assert unknown.startswith("Skipped 2 ") and "lamps/" in unknown


@pytest.mark.parametrize("axes", ALL_AXES[::5])
def test_rough_clouds_pass_in_their_own_frame_and_are_stopped_in_others(store, axes):
    rng = np.random.default_rng(0)
    save(store, lambda cloud, _: (cloud + rng.normal(0, 0.01, cloud.shape)) @ axes.rotation)
    require_same_frame(SavedClouds(Path("clouds"), store, "test", axes), "test")
    backwards = axes._replace(front={"+": "-", "-": "+"}[axes.front[0]] + axes.front[1])
    for wrong in (backwards, Axes()):
        with pytest.raises(UserError, match="another frame") as caught:
            require_same_frame(SavedClouds(Path("clouds"), store, "test", wrong), "test")
        assert f"give {axes.flags}" in str(caught.value)


def test_clouds_in_the_cameras_frame_are_stopped(store, data):
    save(store, lambda cloud, view: cloud @ store.poses(view)[0].T * [1, -1, -1])
    assert "turn with the camera" in refusal("evaluate", "--predictions=clouds", f"--data={data}")


def test_noise_is_scored_and_not_taken_for_another_frame(store):
    rng = np.random.default_rng(0)
    save(store, lambda cloud, _: rng.normal(size=cloud.shape))
    require_same_frame(SavedClouds(Path("clouds"), store, "test", Axes()), "test")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: np.save(path, np.ones((1000, 3))), "has 1000 points"),
        (lambda path: np.save(path, np.ones((2048, 2))), "shape (n, 3)"),
        (lambda path: np.save(path, np.full((2048, 3), np.nan)), "not finite"),
        (lambda path: np.save(path, np.array([print])), "expected arrays"),
        (lambda path: path.rename(path.with_stem("02")), "counted from 00"),
        (lambda path: shutil.copy(path, path.with_stem("0")), "the same view"),
        (lambda path: [shutil.rmtree(p) for p in Path("clouds").iterdir()], "such as bench/"),
    ],
)
def test_bad_predictions_are_named_and_nothing_is_written(store, data, damage, words):
    damage(save(store)[0])
    before = contents(".")
    assert words in refusal("evaluate", "--predictions=clouds", f"--data={data}")
    assert contents(".") == before


def test_a_changed_file_changes_the_identity(data):
    with Store(data) as store:
        path = save(store)[0]
        before = SavedClouds(Path("clouds"), store, "test", Axes()).identity
        np.save(path, np.load(path)[:1500])
        assert SavedClouds(Path("clouds"), store, "test", Axes()).identity != before
