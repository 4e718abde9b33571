"""Other papers' metrics and protocols, and which files an evaluation may replace."""

import csv
import errno
import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from support import contents, refusal, ssl_net

from ssl_net.data.store import SHAPENET, Store
from ssl_net.evaluation import bootstrap, evaluator, protocol, published
from ssl_net.evaluation.metrics import METRICS
from ssl_net.evaluation.protocol import Protocol
from ssl_net.evaluation.result_files import NAMES
from ssl_net.geometry.frames import to_unit_side

CASE = ("chair", "a", 0)


@pytest.fixture
def command(store, data):
    """`evaluate` on the true cloud of one test model and of one validation model."""
    for split in ("val", "test"):
        models = store.models_in(split)[:1]
        home = Path("clouds", store.categories[models[0]], store.ids[models[0]])
        home.mkdir(parents=True)
        np.save(home / "00.npy", store.clouds(models)[0])
    return ("evaluate", "--predictions=clouds", f"--data={data}", "--nocheck_frame")


def metrics_in(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def text_in(folder):
    return " ".join(Path(folder, "table.txt").read_text().split())


def test_worked_values_of_every_metric():
    # The nearest distances are 0, 0, 0.1 and 0.5 to the target, and 0, 0, 0.1 and 0.1 from it.
    target = np.float32([[[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1.2, 0]]])
    prediction = np.float32([[[0, 0, 0], [1, 0, 0], [0, 1.1, 0], [0, 0, 0.5]]])
    found = protocol.scores(prediction, target, Protocol(4, False, tuple(METRICS), (0.01, 0.2)))
    assert {key: float(value[0]) for key, value in found.items()} == pytest.approx(
        {
            "cd": 100 * (0.15 + 0.05),
            "emd": 100 * (0.1 + 1.25**0.5) / 4,
            "cd_squared": 1000 * (0.065 + 0.005),
            "hausdorff": 50,
            **dict.fromkeys(("fscore@0.01", "precision@0.01", "recall@0.01"), 0.5),
            "fscore@0.2": 6 / 7,
            "precision@0.2": 0.75,
            "recall@0.2": 1,
        },
        rel=2e-4,
    )
    assert protocol.scores(prediction + 9, target, Protocol(4))["fscore"] == 0


def test_without_icp_a_small_turn_is_not_undone(store):
    target = store.truths(np.array([0]))
    turned = target @ np.float32([[0.995, 0.0998, 0], [-0.0998, 0.995, 0], [0, 0, 1]])
    distances = cdist(to_unit_side(turned[0]), to_unit_side(target[0]))
    unaligned = protocol.chamfer_score(
        *protocol.align(turned, target, [CASE], 0, Protocol(icp=False))
    )
    assert_allclose(unaligned, 100 * (distances.min(0).mean() + distances.min(1).mean()), 1e-4)
    assert protocol.chamfer_score(*protocol.align(turned, target, [CASE], 0)) < unaligned / 2


def test_each_split_and_protocol_has_its_own_results_and_is_named(command, data):
    ssl_net(*command)
    default, before = metrics_in("clouds-eval"), contents("clouds-eval")
    assert list(default["mean"]) == ["cd", "emd", "fscore"]
    assert (list(default["interval"]), default["fscore_threshold"]) == (["cd", "emd"], 0.05)
    assert "Protocol: the paper's (1024 points" in text_in("clouds-eval")
    assert "too small to trust them: it has 1 model," in text_in("clouds-eval")
    assert f"Data: {data.name} (" in text_in("clouds-eval")

    ssl_net(*command, "--split=val", "--points=256", "--thresholds=0.1,.02")
    out = "clouds-eval-val-256points-at0.02+0.1"
    fewer = metrics_in(out)
    assert fewer["mean"]["recall@0.02"] < fewer["mean"]["recall@0.1"]
    assert fewer["floor"]["mean"] == pytest.approx(fewer["mean"], rel=1e-4)
    assert fewer["mean"]["cd"] > default["mean"]["cd"]
    for name in ("table.txt", "table.md", "table.tex", "report.html"):
        assert "not the paper" in Path(out, name).read_text()

    # The prediction is the very cloud that serves as the target above 1024 points.
    ssl_net(*command, "--points=2048", "--noicp", "--metrics=hausdorff")
    more = metrics_in("clouds-eval-2048points-noicp-cd+hausdorff")
    assert more["mean"] == pytest.approx({"cd": 0, "hausdorff": 0}, abs=1e-4)
    assert more["floor"] is None
    assert len({default["key"], fewer["key"], more["key"]}) == 3

    for flag in ("--split=val", "--noicp"):
        assert "give --overwrite" in refusal(*command, flag, "--out=clouds-eval")
    assert contents("clouds-eval") == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--metrics=cd,iou"], "not 'iou'"),
        *(([f"--thresholds={text}"], "numbers above 0") for text in ("", "0", "nan", "inf", "1%")),
        (["--thresholds=0.1", "--metrics=cd"], "needs one of fscore"),
        (["--points=0"], "--points"),
        (["--points=4096"], "give --points=2048 or fewer"),
        (["--points=100000"], "leave it out of --metrics"),
    ],
)
def test_a_bad_protocol_is_refused(command, flags, words):
    assert words in refusal(*command, *flags)


def test_only_the_papers_protocol_stands_beside_its_tables():
    coverage = {"models": 8762, "of": 8762, "strangers": 0}
    metrics = {"source": SHAPENET, "views_on_white": False, "split": "test", "coverage": coverage}
    assert published.why_not_comparable(metrics, Protocol(thresholds=(0.01,))) is None
    for other in (Protocol(icp=False), Protocol(points=2048), Protocol(metrics=("cd",))):
        assert published.why_not_comparable(metrics, other)


def test_one_tiny_category_makes_a_large_split_too_small():
    assert bootstrap.is_too_small([29])
    assert bootstrap.is_too_small([5000, 5000, 2])
    assert not bootstrap.is_too_small([10, 10, 10])


def test_a_users_files_are_replaced_only_with_overwrite(command):
    Path("paper").mkdir()
    for name in NAMES:
        Path("paper", name).write_text("{}")
        assert f"{name} exists" in refusal(*command, "--out=paper")
        assert [path.read_text() for path in Path("paper").iterdir()] == ["{}"]
        Path("paper", name).unlink()
    Path("paper/table.tex").write_text("mine")
    ssl_net(*command, "--out=paper", "--overwrite")
    ssl_net(*command, "--out=paper", "--seed=1")
    assert metrics_in("paper")["seed"] == 1
    with Path("paper/table.tex").open("a") as file:
        file.write("% An edit.")
    assert "table.tex exists" in refusal(*command, "--out=paper")


def test_results_without_a_receipt_are_replaced_unless_they_were_changed(command):
    ssl_net(*command, "--out=old")
    Path("old/.ssl-net-evaluation.json").unlink()
    released = {key: value for key, value in metrics_in("old").items() if key != "protocol"}
    Path("old/metrics.json").write_text(json.dumps(released))
    for flag in ("--split=val", "--noicp"):
        assert "exists" in refusal(*command, "--out=old", flag)
    os.utime("old/table.md", (time.time() + 60,) * 2)
    assert "table.md exists" in refusal(*command, "--out=old")
    os.utime("old/table.md", (0, 0))
    ssl_net(*command, "--out=old", "--seed=1")
    assert metrics_in("old")["seed"] == 1


def test_a_full_disk_leaves_the_earlier_results_whole(command, monkeypatch):
    ssl_net(*command)
    before = contents("clouds-eval")

    def fill(path, _):
        path.write_text("{")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(evaluator, "write_json", fill)
        assert "No space left" in refusal(*command, "--seed=1")
    assert contents("clouds-eval") == before
    ssl_net(*command, "--seed=1")
    assert sorted(os.listdir("clouds-eval")) == sorted([".ssl-net-evaluation.json", *NAMES])


def test_without_cameras_there_is_no_pose_error(trained, monkeypatch):
    opened = Store.__init__

    def without_cameras(self, path):
        opened(self, path)
        self.has_cameras = False

    monkeypatch.setattr(Store, "__init__", without_cameras)
    ssl_net("evaluate", f"--run_dir={trained}", "--out=out", "--metrics=cd")
    assert metrics_in("out")["pose"] is None
    assert "no pose error: the data set has no cameras" in text_in("out")
    assert str(trained.parent) not in text_in("out")


def test_a_splits_pictures_are_laid_out_as_predictions_are(store, data):
    command = ("inspect", str(data), "--pictures=pictures")
    ssl_net(*command)
    views = store.views_of(store.models_in("test"))
    paths = [Path("pictures", c, model, f"{n:02d}.png") for c, model, n in store.names_of(views)]
    assert sorted(Path("pictures").rglob("*.png")) == sorted(paths)
    assert [path.read_bytes() for path in paths] == store.pngs(views)
    with Path("pictures/cameras.csv").open() as file:
        cameras = np.float32([row[3:12] for row in list(csv.reader(file))[1:]])
    assert (cameras == store.poses(views)[0].reshape(-1, 9)).all()
    ssl_net(*command)
    assert "is a folder" in refusal(*command, "--split=val")

    for path, cloud in zip(paths, store.clouds(store.models_of(views)), strict=True):
        np.save(path.with_suffix(".npy"), cloud)
    assert "is a folder" in refusal(*command, "--overwrite")
    ssl_net(
        "evaluate", "--predictions=pictures", f"--data={data}", "--metrics=cd", "--nocheck_frame"
    )
    assert metrics_in("pictures-eval-cd")["coverage"]["models"] == 13
