"""The manual's examples of a researcher's own loss, network and method, as they stand there."""

import importlib
import json
import re
import shutil
import sys
from pathlib import Path

import h5py
import pytest
from support import SUPPORT, TINY_SCHEDULE, record, refusal, ssl_net, trained_model

from lib.study_command import study_command
from ssl_net import models
from ssl_net.commands.runner import run_command
from ssl_net.data.store import accept_edits


@pytest.fixture(autouse=True)
def _examples(monkeypatch):
    page = (SUPPORT.parents[1] / "docs" / "extending.md").read_text()
    examples = re.findall(r"```python\n(# (\w+)\.py.*?)```", page, re.DOTALL)
    for code, name in examples:
        Path(f"{name}.py").write_text(code)
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for _, name in examples:
        sys.modules.pop(name, None)


def test_a_loss_is_compared_with_the_baseline_by_one_command(data, monkeypatch):
    tiny = models.PRESETS["quick"].adjusted({"steps": 1, "batch_size": 2, "validation_views": 2})
    monkeypatch.setitem(models.PRESETS, "small", tiny)
    flags = [f"--data={data}", "--methods=full,my_loss:WITH_EMD", "--seeds=0", "--run_dir=study"]
    run_command("compare", study_command("", None), [*flags, "--split=val"])

    baseline, idea = Path("study/seed-0/full"), Path("study/seed-0/my_loss.WITH_EMD")
    assert record("pose", idea) == record("pose", baseline)
    assert "emd" in record("joint", idea).best_validation
    (difference,) = json.loads(Path("study/compare-val.json").read_text())["differences"]
    assert (difference["first"], difference["second"]) == ("my_loss:WITH_EMD", "full")
    assert difference["cd"]["mean"] != 0

    before = record("joint", baseline), record("joint", idea)
    Path("my_loss.py").write_text(Path("my_loss.py").read_text().replace("0.2 *", "20.0 *"))
    importlib.reload(sys.modules["my_loss"])
    monkeypatch.setattr("lib.conclusion.conclude", lambda *_: "")
    run_command("compare", study_command("", None), [*flags, "--split=val"])
    assert record("joint", baseline) == before[0]
    assert record("joint", idea).best_weights != before[1].best_weights
    assert record("joint", idea / "replaced" / "1") == before[1]


def test_an_encoder_may_be_a_function_that_returns_a_keras_model(data, trained):
    flags = (f"--data={data}", "--preset=quick", "--stage=1", f"--init_from={trained}")
    ssl_net("train", "--run_dir=run", *flags, *TINY_SCHEDULE, "--image_encoder=my_encoder:strided")
    assert record("point_autoencoder") == record("point_autoencoder", trained)
    assert len(trained_model().model.image_encoder.convolutions.layers) == 5


def test_a_whole_method_trains_resumes_and_is_scored(data):
    ssl_net("train", f"--data={data}", "--preset=my_method:DIRECT", "--run_dir=run", *TINY_SCHEDULE)
    ssl_net("train", "--run_dir=run", *TINY_SCHEDULE, "--extend", "--set=direct.steps=3")
    ssl_net("evaluate", "--split=val", "--out=scores")
    scores = json.loads(Path("scores/metrics.json").read_text())["mean"]
    assert 0 < scores["cd"] < 100
    assert not scores.get("rotation_degrees")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Outcome(chamfer,", "Outcome(tf.reduce_mean(chamfer),", "for each example"),
        ("}, points)", "})", "nothing to measure cd on"),
        ('learns=("network",)', 'learns=("net",)', "the model has only network"),
        ("my_method:chamfer", "my_method:absent", "cannot import the objective"),
    ],
)
def test_usual_mistakes_are_named_before_any_training(data, old, new, words):
    code = Path("my_method.py").read_text()
    assert old in code
    Path("my_method.py").write_text(code.replace(old, new))
    assert words in refusal("train", f"--data={data}", "--preset=my_method:DIRECT", "--run_dir=run")
    assert not list(Path("run").glob("phases/*"))


def test_a_loss_on_data_without_cameras_may_not_use_them(data, capsys):
    with h5py.File(shutil.copy(data, "bare.h5"), "r+") as file:
        file.attrs.update(version=2, has_cameras=False)
    accept_edits(Path("bare.h5"))
    train = ("train", "--data=bare.h5", "--steps=1", "--batch_size=2", "--run_dir=run")
    assert "small+chamfer_only+" in refusal(*train, "--preset=quick+my_loss:WITH_EMD")
    train += ("--preset=quick+chamfer_only+my_loss:WITH_EMD",)
    assert "neither learns nor freezes" in refusal(*train)

    code = Path("my_loss.py").read_text().replace("training)\n", "training, False, False)\n")
    for target, is_refused in (("batch.clouds @ batch.rotations", True), ("batch.clouds", False)):
        Path("my_loss.py").write_text(code.replace("batch.clouds", target))
        importlib.reload(sys.modules["my_loss"])
        if is_refused:
            assert "learns from cameras" in refusal(*train)
    assert not list(Path("run").glob("phases/*"))
    ssl_net(*train)
    assert re.search(r"joint: loss .* emd ", capsys.readouterr().out)
