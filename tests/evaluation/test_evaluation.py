import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.transform import Rotation
from support import TINY_SCHEDULE, contents, refusal, ssl_net, trained_model, twins

from lib.silhouette_overlaps import silhouette_overlaps
from ssl_net import seeds
from ssl_net.evaluation import protocol, report
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.methods import TrainedModel
from ssl_net.evaluation.scoring import Scores
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.presets import QUICK

CASE = ("chair", "a", 0)


def normalised(cloud):
    low, high = np.float64(cloud).min(axis=0), np.float64(cloud).max(axis=0)
    return (cloud - (low + high) / 2) / (high - low).max()


def metrics_in(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def cases_in(folder):
    with Path(folder, "cases.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("predicted", "true"), [(0, 0), (12, 13), (30, 31)])
def test_the_metric_matches_scipy(store, predicted, true):
    turn = Rotation.from_rotvec([0.1, 0.05, -0.1])
    prediction = np.float32(3 * turn.apply(store.clouds(np.array([predicted]))[0]) + 1)
    truth = store.truths(np.array([true]))[0]
    found = protocol.scores(*protocol.align(prediction[None], truth[None], [CASE], seed=5))

    drawn = normalised(prediction)[seeds.stream(5, "score", *CASE).permutation(2048)[:1024]]
    truth = normalised(truth)
    rotation, translation = twins.icp(truth, drawn)
    truth = truth @ rotation.T + translation
    assert_allclose(found["cd"], 100 * twins.chamfer(drawn, truth), rtol=2e-4)
    assert_allclose(found["emd"], 100 * twins.emd(drawn, truth), rtol=3e-4)
    assert_allclose(found["fscore"], twins.fscore(drawn, truth, 0.05), atol=2e-3)


def test_the_draw_is_not_the_first_1024_points(store):
    cloud = store.clouds(np.array([0]))
    assert protocol.chamfer_score(*protocol.align(cloud, cloud[:, :1024], [CASE], 0)) > 0.5


def test_the_mean_weighs_categories_equally():
    assert protocol.category_mean(np.array([1, 1, 1, 5]), np.array(list("aaab"))) == 3


def test_with_no_flags_the_last_run_is_scored_and_labelled(run, capsys):
    ssl_net("train", "--run_dir=run", *TINY_SCHEDULE)
    capsys.readouterr()
    ssl_net("evaluate")
    printed, metrics, cases = capsys.readouterr().out, metrics_in("run/eval"), cases_in("run/eval")

    assert "generated data, not ShapeNet" in printed
    assert "after stage 3" in printed
    assert f"{metrics['mean']['cd']:.2f}" in printed
    assert (run / "eval" / "table.txt").read_text() in printed
    assert (metrics["generated_data"], metrics["split"]) == (True, "test")
    assert len(metrics["categories"]) == 13
    assert 1 < metrics["floor"]["mean"]["cd"] < 5 < metrics["mean"]["cd"]
    assert [case["source"] for case in cases] == ["generated"] * 26
    for name in ("cd", "emd", "fscore"):
        assert_allclose(np.mean([float(c[name]) for c in cases]), metrics["mean"][name], 1e-4)
    rotation = np.median([float(case["rotation_degrees"]) for case in cases])
    assert_allclose(metrics["pose"]["median"]["rotation_degrees"], rotation, 1e-4)
    assert Image.open(run / "eval" / "results.png").width > 1000


def test_predictions_are_the_same_to_the_bit_in_any_batches(trained, store):
    method, views = TrainedModel(trained_model(trained), store), np.arange(26)
    first, *others = (
        np.concatenate([answer.clouds for answer in method.answers(views, size)])
        for size in (32, 5, 1)
    )
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_scores_depend_on_the_seed_and_not_on_the_batch_size(trained):
    for out, flag in (("a", "--batch_size=32"), ("b", "--batch_size=5"), ("c", "--seed=1")):
        ssl_net("evaluate", f"--run_dir={trained}", f"--out={out}", flag)
    a, b, c = ([[float(case["cd"]), float(case["emd"])] for case in cases_in(x)] for x in "abc")
    assert_allclose(a, b, rtol=1e-4)
    assert not np.allclose(a, c, rtol=1e-4)


def test_before_stage_3_there_is_no_pose_error(run):
    shutil.rmtree(run / "phases" / "joint")
    assert "stage 3 of run is not finished" in refusal("evaluate", "--run_dir=run", "--stage=3")
    ssl_net("evaluate", "--run_dir=run", "--split=val")
    assert metrics_in("run/eval-val")["pose"] is None
    assert "after stage 2" in metrics_in("run/eval-val")["weights"]


def test_a_damaged_picture_is_refused_and_earlier_results_stay(run, data):
    (run / "eval").mkdir()
    (run / "eval" / "metrics.json").write_text("earlier")
    Path("damaged.h5").write_bytes(data.read_bytes().replace(b"IDAT", b"\0\0\0\0"))
    assert "damaged.h5 is cut off, damaged" in refusal(
        "evaluate", "--run_dir=run", "--data=damaged.h5", "--overwrite"
    )
    assert contents(run / "eval") == {"metrics.json": b"earlier"}


def test_names_stay_text_in_the_csv():
    scores = Scores([("=1+1", 'a,"b"', 0)], {"cd": np.array([1.0])})
    report.write_cases(Path("cases.csv"), scores, "meshes")
    (case,) = cases_in(".")
    assert (case["category"], case["id"]) == ("'=1+1", 'a,"b"')


def test_an_untrained_silhouette_branch_does_not_look_alive(store):
    overlaps = silhouette_overlaps(SSLNet(QUICK.architecture), store, "val")
    assert overlaps["recovered, predicted pose"] < overlaps["mean training silhouette"] < 0.6


def test_an_interrupted_evaluation_goes_on_where_it_stopped(trained, monkeypatch):
    command = ("evaluate", f"--run_dir={trained}", "--batch_size=8")
    ssl_net(*command, "--out=unbroken")
    add, added = Journal.add, []

    def interrupted_once(self, batch):
        add(self, batch)
        added.append(len(batch["cd"]))
        if len(added) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "add", interrupted_once)
    with pytest.raises(SystemExit, match="130"):
        ssl_net(*command, "--out=resumed")
    shutil.copytree("resumed", "reseeded")
    ssl_net(*command, "--out=resumed")
    assert added == [8, 8, 8, 2]
    assert contents("resumed") == contents("unbroken")
    assert not list(Path("resumed").glob(".unfinished*"))
    ssl_net(*command, "--out=reseeded", "--seed=1")
    assert sum(added[4:]) == 26
