import dataclasses
import json
import re
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from support import SUPPORT, TINY_SCHEDULE, contents, record, refusal, ssl_net, trained_model
from support.killing import differences, saved_variables, steps_logged
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from ssl_net.data.store import accept_edits
from ssl_net.models import PRESETS
from ssl_net.models.paper.presets import QUICK
from ssl_net.runs import checkpoints
from ssl_net.runs.phase_folder import PhaseFolder
from ssl_net.runs.run_folder import require_run
from ssl_net.training import forecast
from ssl_net.training.validation import Validator

TRAIN = ("train", "--run_dir=run", *TINY_SCHEDULE)
ENCODER = """
import keras

class Pooled(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.steps = [keras.layers.Conv2D(4, 16, 16), keras.layers.BatchNormalization()]

    def call(self, pictures, training=False):
        return self.steps[1](self.steps[0](pictures), training=training)
"""


def start(data, *flags):
    return (*TRAIN, f"--data={data}", "--preset=quick", *flags)


def test_the_run_records_how_it_was_made(run, store):
    content = json.loads((run / "run.json").read_text())
    assert (content["preset"], content["seed"]) == ("quick", 0)
    assert content["fingerprint"] == store.fingerprint
    assert record("joint").phase.batch_size == 4
    assert record("joint").environment["tensorflow"] == tf.__version__


def test_a_finished_run_is_left_alone_and_says_its_device(run, capsys):
    before = contents(run)
    ssl_net(*TRAIN)
    assert contents(run) == before
    printed = capsys.readouterr().out
    assert printed.count("already done") == 6
    assert "Device: " in printed


def test_a_missing_stage_names_the_command_that_makes_it(data):
    message = refusal(*start(data, "--stage=2"))
    assert "make stage1" in message
    assert f"ssl-net train --stage=1 --data={data} --run_dir=run --preset=quick" in message


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--seed=1", "seed 0, not 1"),
        ("--preset=small", "preset 'quick', not 'small'"),
        ("--steps=3", "steps 2, not 3"),
        ("--set=joint.pose_weight=7", "pose_weight"),
    ],
)
def test_changed_settings_are_refused(run, flag, words):
    before = contents(run)
    assert words in refusal(*TRAIN, flag)
    assert contents(run) == before


def test_changed_data_is_refused_and_moved_data_is_not(run, data):
    ssl_net("prepare", "--procedural=3", "--views=1", "--out=other.h5")
    assert "fingerprint" in refusal(*TRAIN, "--data=other.h5")
    ssl_net(*TRAIN, f"--data={shutil.copy(data, 'moved.h5')}")
    shutil.copy("other.h5", "moved.h5")
    assert "has changed since" in refusal("evaluate")


def test_a_restart_sets_later_stages_aside(run):
    before = contents(run / "phases" / "joint")
    (run / "eval").mkdir()
    ssl_net(*TRAIN, "--stage=2", "--restart", "--learning_rate=1e-4")
    assert trained_model().stage == 2
    assert contents(run / "replaced" / "1" / "phases" / "joint") == before
    assert not (run / "eval").exists()
    assert not (run / "logs" / "joint").exists()


def test_a_phase_retrained_behind_the_runs_back_makes_later_ones_stale(run):
    shutil.rmtree(run / "phases" / "image_to_features")
    ssl_net(*TRAIN, "--stage=1", "--set=image_to_features.steps=3")
    for command in (("evaluate",), (*TRAIN, "--stage=2"), (*TRAIN, "--stage=3")):
        assert "stage 2 of run is stale" in refusal(*command)


def test_the_best_checkpoint_is_chosen_on_validation_data(run, monkeypatch):
    validate, scores, kernels = Validator.run, iter([3.0, 1.0, 2.0]), []
    save = PhaseFolder.save

    def scripted(self, stop):
        figures, *shown = validate(self, stop)
        return {**figures, "cd": next(scores)}, *shown

    def watched(self, record, groups):
        kernels.append(groups["point_decoder"]["coordinates-kernel"].numpy())
        return save(self, record, groups)

    monkeypatch.setattr(Validator, "run", scripted)
    monkeypatch.setattr(PhaseFolder, "save", watched)
    shutil.rmtree(run / "phases" / "joint")
    ssl_net(*TRAIN, "--stage=3", "--set=joint.steps=3", "--set=joint.validate_every=1")
    loaded = trained_model().model.point_decoder.coordinates.kernel.numpy()
    assert [np.array_equal(loaded, kernel) for kernel in kernels] == [False, True, False]
    assert {path.stem for path in run.glob("phases/joint/step-*")} == {"step-2", "step-3"}


def test_a_custom_encoder_reuses_the_phases_that_do_not_use_it(data, trained, capsys):
    Path("my_encoder.py").write_text(ENCODER)
    ssl_net(*start(data, "--image_encoder=my_encoder:Pooled", f"--init_from={trained}"))
    lines = capsys.readouterr().out.splitlines()
    reused = [line.split()[2] for line in lines if "reused from" in line]
    assert reused == ["point_autoencoder:", "silhouette_autoencoder:"]
    encoder = trained_model().model.image_encoder.convolutions
    assert type(encoder).__name__ == "Pooled"
    assert np.any(encoder.steps[1].moving_mean.numpy() != 0)


def test_a_later_stage_reuses_the_earlier_ones(data, trained):
    ssl_net(*start(data, "--stage=3", f"--init_from={trained}", "--set=joint.pose_weight=1"))
    assert record("pose") == record("pose", trained)
    assert record("joint").key != record("joint", trained).key
    assert trained_model().stage == 3


def test_another_seed_reuses_nothing(data, trained):
    command = start(data, "--stage=2", "--seed=1", f"--init_from={trained}")
    assert "stage 1 of run is not finished" in refusal(*command)


def test_tensorboard_gets_every_term_pictures_and_clouds(trained):
    events = EventAccumulator(str(trained / "logs" / "joint")).Reload()
    terms = ["loss", "chamfer", "silhouette", "rotation", "translation"]
    expected = {f"{group}/{term}" for group in ("train", "validation") for term in terms}
    expected |= {"train/examples_per_second", "validation/cd", "validation/iou_projected"}
    assert expected <= events.PluginTagToContent("scalars").keys()
    assert events.PluginTagToContent("images")
    assert events.PluginTagToContent("mesh")


def test_a_finished_run_can_be_given_more_steps(run):
    more = (*TRAIN, "--stage=2", "--set=cloud_to_silhouette.steps=5")
    assert "--extend" in refusal(*more)
    assert "needs more" in refusal(*TRAIN, "--extend", "--set=joint.steps=1")
    assert "pose_weight" in refusal(*TRAIN, "--extend", "--set=joint.pose_weight=7")

    joint, pose = contents(run / "phases" / "joint"), record("pose")
    ssl_net(*more, "--extend")
    longer = record("cloud_to_silhouette")
    assert (longer.step, longer.done, longer.extended_at) == (5, True, [2])
    assert steps_logged(run / "logs" / "cloud_to_silhouette")["validation/loss"] == [2, 5]
    assert record("pose") == pose, "it does not use E_P^2"
    assert contents(run / "replaced" / "1" / "phases" / "joint") == joint
    ssl_net(*TRAIN, "--stage=3")
    assert trained_model().stage == 3


def test_an_extension_that_cannot_save_leaves_the_finished_run_as_it_was(run, monkeypatch):
    before = contents(run / "phases")

    def full(*_):
        raise OSError("no space left")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", full)
        more = ("--stage=2", "--set=cloud_to_silhouette.steps=5", "--extend")
        assert "full disk" in refusal(*TRAIN, *more)
    after = contents(run / "phases")
    assert [name for name in before if after[name] != before[name]] == [
        "cloud_to_silhouette/previous.json"
    ]
    assert trained_model().stage == 3
    ssl_net(*TRAIN)


def test_a_run_goes_on_after_its_preset_has_been_retuned(data, trained, monkeypatch, capsys):
    ssl_net(*start(data, "--stage=1", f"--init_from={trained}"))
    retuned = QUICK.adjusted({"learning_rate": 0.5})
    sizes = dataclasses.replace(retuned.architecture, features=16)
    monkeypatch.setitem(PRESETS, "quick", dataclasses.replace(retuned, architecture=sizes))
    ssl_net(*TRAIN, f"--init_from={trained}")
    assert "has changed since run began" in capsys.readouterr().out
    assert record("joint") == record("joint", trained)


def test_widths_are_flags_that_a_run_remembers(data):
    ssl_net(*start(data, "--stage=1", "--features=8", "--point_widths=4,6"))
    ssl_net(*TRAIN, "--stage=1")
    encoder = trained_model().model.point_encoder
    assert [layer.dense.units for layer in encoder.pointwise] == [4, 6, 8]
    assert "features 8, not 9" in refusal(*TRAIN, "--features=9")
    assert "5 numbers" in refusal(*start(data, "--run_dir=other", "--image_widths=4,4"))


def test_a_run_is_fine_tuned_on_other_data(run, capsys):
    ssl_net("prepare", "--procedural=3", "--views=1", "--out=other.h5")
    source = trained_model().model.get_weights()
    flags = ("train", "--data=other.h5", "--run_dir=tuned", *TINY_SCHEDULE, "--learning_rate=1e-7")
    assert "another model's" in refusal(*flags, "--init_from=run", "--preset=small")
    ssl_net(*flags, "--init_from=run", "--stage=3")
    shutil.rmtree(run)

    tuned = trained_model("tuned")
    assert [each.phase.name for each in tuned.records] == ["pose", "joint"]
    assert "fine-tuned from run (preset quick" in tuned.describe()
    moves = [
        np.abs(variable - before).max()
        for variable, before in zip(tuned.model.weights, source, strict=True)
        if variable.trainable
    ]
    assert 0 < max(moves) < 1e-5
    capsys.readouterr()
    ssl_net(*flags)
    assert capsys.readouterr().out.count("already done") == 2
    assert "from stage 3 on" in refusal(*flags, "--stage=1")
    assert "from stage 3 on" in refusal("evaluate", "--stage=2")


def test_a_run_says_its_length_and_the_trial_changes_nothing(data, monkeypatch, capsys):
    command = start(data, "--stage=1")
    ssl_net(*command, "--run_dir=untried")
    assert "Length" not in capsys.readouterr().out
    monkeypatch.setattr(forecast, "_FEWEST_STEPS", 2)
    monkeypatch.setattr(forecast, "_MOST_TRIAL_STEPS", 1)
    ssl_net(*command)
    assert re.search(r"Length: about 0:00:0\d \(point_autoencoder", capsys.readouterr().out)
    assert differences(Path("run"), Path("untried")) == []


def test_a_profile_traces_the_steps(run):
    shutil.rmtree(run / "phases" / "joint")
    ssl_net(*TRAIN, "--stage=3", "--set=joint.steps=5", "--profile")
    (trace,) = run.glob("logs/joint/plugins/profile/*/*.xplane.pb")
    assert b"SslNetNearestNeighbors" in trace.read_bytes()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_run_of_each_format_predicts_what_it_did(version):
    folder = SUPPORT / "runs" / f"version-{version}"
    assert json.loads((folder / "run.json").read_text())["version"] == version
    chain = trained_model(folder)
    assert chain.stage == 3
    points, *pose = chain.model(np.random.default_rng(0).random((2, 128, 128, 3), np.float32))
    with np.load(folder / "predicted.npz") as before:
        for found, name in zip([points[:, ::32], *pose], before.files, strict=True):
            np.testing.assert_allclose(found, before[name], atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_run_trains_on_with_its_optimizer_and_becomes_the_newest_format(
    version, data, store
):
    run = Path(shutil.copytree(SUPPORT / "runs" / f"version-{version}", "run"))
    old = require_run(run)
    # Its data is gone, so the tests' own stands in, under the old fingerprint.
    with mock.patch("ssl_net.data.checksums.Hasher.fingerprint", old.fingerprint):
        accept_edits(Path(shutil.copy(data, "old.h5")))
    before = record("joint")
    ssl_net("train", "--run_dir=run", "--data=old.h5", "--extend", "--set=joint.steps=4")

    assert json.loads((run / "run.json").read_text())["version"] == 3
    assert require_run(run).architecture == old.architecture
    settings = json.loads((run / "phases" / "pose" / "phase.json").read_text())["phase"]
    assert settings.keys() == vars(before.phase).keys()
    assert record("joint").phase == dataclasses.replace(before.phase, steps=4)
    saved = saved_variables(run)
    assert saved["joint/4/optimizer/0-iteration/.ATTRIBUTES/VARIABLE_VALUE"] == 4
    assert any("point_decoder-coordinates-kernel-momentum" in name for name in saved)
    assert trained_model().stage == 3
