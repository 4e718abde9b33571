import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from support import TINY_SCHEDULE, contents, cut_in_half, refusal, ssl_net
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from ssl_net.runs import run_folder
from ssl_net.runs.chain import load_trained
from ssl_net.runs.phase_folder import PhaseFolder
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


def record(name, run_dir="run"):
    return PhaseFolder(Path(run_dir), name).read()


def trained_model(run_dir="run"):
    return load_trained(Path(run_dir), run_folder.require_run(Path(run_dir)))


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


def test_an_interrupted_phase_resumes_to_the_same_weights(data, monkeypatch):
    command = start(data, "--stage=1", "--set=point_autoencoder.validate_every=2", "--steps=6")
    ssl_net(*command, "--run_dir=unbroken")

    validate, calls = Validator.run, []

    def interrupted_once(self):
        calls.append(self)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return validate(self)

    monkeypatch.setattr(Validator, "run", interrupted_once)
    with pytest.raises(SystemExit, match="130"):
        ssl_net(*command)
    assert (record("point_autoencoder").step, record("point_autoencoder").done) == (2, False)
    ssl_net(*command)
    assert len(calls) == 2 + 2 + 1, "steps 4 and 6, and the second phase"
    resumed, unbroken = (
        tf.train.load_checkpoint(f"{name}/phases/point_autoencoder/step-6")
        for name in ("run", "unbroken")
    )
    names = [name for name in unbroken.get_variable_to_shape_map() if "VARIABLE_VALUE" in name]
    assert {name.split("/")[0] for name in names} == {"point_encoder", "point_decoder", "optimizer"}
    assert all(np.array_equal(resumed.get_tensor(n), unbroken.get_tensor(n)) for n in names)


def test_the_best_checkpoint_is_chosen_on_validation_data(run, monkeypatch):
    validate, scores, kernels = Validator.run, iter([3.0, 1.0, 2.0]), []
    save = PhaseFolder.save

    def scripted(self):
        figures, *shown = validate(self)
        return {**figures, "cd": next(scores)}, *shown

    def watched(self, record, model, optimizer):
        kernels.append(model.point_decoder.coordinates.kernel.numpy())
        return save(self, record, model, optimizer)

    monkeypatch.setattr(Validator, "run", scripted)
    monkeypatch.setattr(PhaseFolder, "save", watched)
    shutil.rmtree(run / "phases" / "joint")
    ssl_net(*TRAIN, "--stage=3", "--set=joint.steps=3", "--set=joint.validate_every=1")
    loaded = trained_model().model.point_decoder.coordinates.kernel.numpy()
    assert [np.array_equal(loaded, kernel) for kernel in kernels] == [False, True, False]
    assert {path.stem for path in run.glob("phases/joint/step-*")} == {"step-2", "step-3"}


def test_a_custom_encoder_adopts_the_phases_that_do_not_use_it(data, trained, capsys):
    Path("my_encoder.py").write_text(ENCODER)
    ssl_net(*start(data, "--image_encoder=my_encoder:Pooled", f"--init_from={trained}"))
    lines = capsys.readouterr().out.splitlines()
    adopted = [line.split()[2] for line in lines if "adopted from" in line]
    assert adopted == ["point_autoencoder:", "silhouette_autoencoder:"]
    encoder = trained_model().model.image_encoder.convolutions
    assert type(encoder).__name__ == "Pooled"
    assert np.any(encoder.steps[1].moving_mean.numpy() != 0)

    Path("my_encoder.py").write_text(ENCODER.replace("(pictures)", "(1 - pictures)"))
    assert "stale" in refusal("evaluate")


def test_a_later_stage_adopts_the_earlier_ones(data, trained):
    ssl_net(*start(data, "--stage=3", f"--init_from={trained}", "--set=joint.pose_weight=1"))
    assert record("pose") == record("pose", trained)
    assert record("joint").key != record("joint", trained).key
    assert trained_model().stage == 3


def test_another_seed_adopts_nothing(data, trained):
    command = start(data, "--stage=2", "--seed=1", f"--init_from={trained}")
    assert "stage 1 of run is not finished" in refusal(*command)


def test_a_loss_that_turns_nan_saves_nothing(run):
    shutil.rmtree(run / "phases" / "joint")
    before = contents(run / "phases")
    flags = ("--set=joint.learning_rate=1e30", "--set=joint.steps=9")
    assert "not finite" in refusal(*TRAIN, "--stage=3", *flags)
    assert contents(run / "phases") == before


@pytest.mark.parametrize("name", ["phase.json", "step-2.index", "step-2.data-00000-of-00001"])
def test_a_cut_off_file_in_the_run_is_refused(run, name):
    cut_in_half(run / "phases" / "point_autoencoder" / name)
    assert "point_autoencoder" in refusal("evaluate", "--run_dir=run")


def test_a_second_trainer_is_refused(run):
    with run_folder.locked(run):
        assert "another process" in refusal(*TRAIN)


def test_tensorboard_gets_every_term_pictures_and_clouds(trained):
    events = EventAccumulator(str(trained / "logs" / "joint")).Reload()
    terms = ["loss", "chamfer", "silhouette", "rotation", "translation"]
    expected = {f"{group}/{term}" for group in ("train", "validation") for term in terms}
    expected |= {"train/examples_per_second", "validation/cd", "validation/iou_projected"}
    assert expected <= events.PluginTagToContent("scalars").keys()
    assert events.PluginTagToContent("images")
    assert events.PluginTagToContent("mesh")
