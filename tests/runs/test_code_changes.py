"""An edit to a loss or a network is noticed, and one that changes nothing costs nothing."""

import dataclasses
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
from support import SUPPORT, TINY_SCHEDULE, contents, record, refusal, ssl_net, trained_model

from ssl_net.models import build_model
from ssl_net.models.paper import losses, pose_layer
from ssl_net.models.paper.presets import QUICK
from ssl_net.runs.code_changes import change_since, code_of

TRAIN = ("train", "--run_dir=run", *TINY_SCHEDULE)
OWN = """
import tensorflow as tf
from ssl_net.models.base import Outcome

WEIGHT = 2.0


def spread(points):
    return tf.reduce_mean(tf.square(points), axis=[1, 2])


def objective(model, phase, batch, training):
    points = model(batch.pictures, training=training).points
    return Outcome(WEIGHT * spread(points), {}, points)
"""


def absolute_error(targets, silhouettes):
    return tf.reduce_mean(tf.abs(targets - silhouettes), axis=[1, 2, 3])


def the_same_rewritten(targets, silhouettes):
    return tf.reduce_mean((silhouettes - targets) ** 2, axis=[1, 2, 3])


@pytest.fixture(scope="module")
def model():
    return build_model(QUICK.architecture)


def test_an_edited_file_is_named_and_refused_and_its_comments_are_not(run):
    clone = SUPPORT.parents[1]
    shutil.copytree(clone / "ssl_net", "ssl_net", ignore=shutil.ignore_patterns("start"))
    os.symlink(clone / "custom_ops", "custom_ops")
    path = Path("ssl_net/models/paper/losses.py")
    text = path.read_text().replace(
        "squared_difference(targets,", "squared_difference(0.99 * targets,"
    )
    path.write_text(text.replace('"""Eq. 1 sums', '# A remark.\n    """Equation 1 sums'))
    before = contents(run / "phases")
    result = subprocess.run(
        [sys.executable, "-m", "ssl_net", *TRAIN], capture_output=True, text=True
    )
    assert result.stdout.count("already done") == 2
    assert "changed" not in result.stdout
    assert "silhouette_autoencoder in run was trained with other code" in result.stderr
    assert "models.paper.losses.silhouette_loss changed, and with it silhouette" in result.stderr
    assert contents(run / "phases") == before


def test_an_edited_loss_leaves_the_run_usable_and_is_not_reused(run, data, monkeypatch, capsys):
    monkeypatch.setattr(losses, "silhouette_loss", absolute_error)
    assert "--stage=2 --restart" in refusal(*TRAIN, "--stage=3")
    assert trained_model().stage == 3
    flags = (f"--data={data}", "--preset=quick", "--run_dir=idea", "--init_from=run", "--stage=2")
    ssl_net(*TRAIN, *flags)
    assert record("image_to_features", "idea") == record("image_to_features")
    assert "silhouette_autoencoder: not reused from run, since" in capsys.readouterr().out
    ours, baseline = (record("silhouette_autoencoder", name) for name in ("idea", "run"))
    assert ours.best_weights != baseline.best_weights


def test_a_restart_that_was_cut_short_starts_again_after_an_edit(run, monkeypatch):
    restart = (*TRAIN, "--stage=2", "--restart")
    with monkeypatch.context() as patch:
        # The restart then ends with its note still in place, as a kill would leave it.
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        ssl_net(*restart)
    monkeypatch.setattr(losses, "silhouette_loss", absolute_error)
    ssl_net(*restart)
    assert sorted(path.name for path in run.glob("replaced/*")) == ["1", "2"]


def test_a_rewrite_that_computes_the_same_keeps_the_run_and_says_so(run, monkeypatch, capsys):
    monkeypatch.setattr(losses, "silhouette_loss", the_same_rewritten)
    ssl_net(*TRAIN)
    printed = capsys.readouterr().out
    assert (printed.count("already done"), printed.count("same results on a trial")) == (6, 3)
    ssl_net(*TRAIN, "--same_code")
    ssl_net(*TRAIN)
    assert "trial" not in capsys.readouterr().out


def test_a_networks_constant_counts_only_for_the_phases_that_use_it(model, monkeypatch):
    first, *_, pose, _ = QUICK.phases
    recorded = {phase: code_of(model, phase) for phase in (first, pose)}
    monkeypatch.setattr(pose_layer, "_FIRST_GUESS", (0.0,) * 6)
    assert change_since(recorded[first], model, first) is None
    edited, differing = change_since(recorded[pose], model, pose)
    assert edited == "models.paper.pose_layer._FIRST_GUESS"
    assert "rotation" in differing


@pytest.mark.parametrize(
    ("old", "new", "edited", "differing"),
    [
        ("WEIGHT = 2.0", "WEIGHT = 2.002", "own.WEIGHT", "loss"),
        ("tf.square(points)", "points * tf.stop_gradient(points)", "own.spread", "gradient in"),
        ("def spread(points):", 'def spread(points: tf.Tensor):\n    "Said."  # So.', None, None),
    ],
)
def test_edits_to_a_users_own_file(model, monkeypatch, old, new, edited, differing):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "own", raising=False)
    Path("own.py").write_text(OWN)
    networks = {"learns": ("point_decoder",), "frozen": ("image_encoder",)}
    phase = dataclasses.replace(QUICK.phases[-1], objective="own:objective", **networks)
    recorded = code_of(model, phase)
    Path("own.py").write_text(OWN.replace(old, new))
    importlib.reload(sys.modules["own"])
    change = change_since(recorded, model, phase)
    assert (change and change.edited) == edited
    assert change is None or change.differing.startswith(differing)
