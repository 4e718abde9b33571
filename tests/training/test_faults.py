"""Whatever stops a run, the same command ends with an unbroken run's weights and curves."""

import contextlib
import itertools
import os
import random
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from support import TINY_SCHEDULE, contents, cut_in_half, record, refusal, ssl_net
from support.killing import differences, kill_once, steps_logged, train_command

from ssl_net.data.store import Store
from ssl_net.models.paper import losses
from ssl_net.runs import run_folder
from ssl_net.training import callbacks, trainer

RUN, FIRST = Path("run"), "point_autoencoder"
RETRAIN = ("train", "--run_dir=run", *TINY_SCHEDULE)

pytestmark = pytest.mark.skipif(
    bool(tf.config.list_physical_devices("GPU")), reason="only a CPU repeats bit for bit"
)


@pytest.fixture(scope="module")
def command(data):
    """It validates at steps 6, 12, 18 and 22."""
    return train_command(data, "--stage=1", "--steps=22")


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    home = tmp_path_factory.mktemp("unbroken")
    with contextlib.chdir(home), pytest.MonkeyPatch.context() as patch:
        # The broken runs take a step at a time, so they also show that this changes nothing.
        patch.setattr(trainer, "SECONDS_PER_DISPATCH", 1000)
        ssl_net(*command[3:], "--run_dir=run")
    assert steps_logged(home / "run" / "logs" / FIRST)["train/loss"] == [6, 12, 18, 20, 22]
    return home / "run"


@pytest.fixture
def train(command):
    return (*command[3:], "--run_dir=run")


@contextlib.contextmanager
def at_step(step, act):
    """Acts once, when the step has been taken and nothing is yet logged or saved of it."""
    after, acts = callbacks.RequireFinite.after, [act]

    def hooked(self, steps):
        if step in steps.numbers and acts:
            acts.pop()()
        after(self, steps)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "SECONDS_PER_DISPATCH", 0)
        patch.setattr(callbacks.RequireFinite, "after", hooked)
        yield


def crash():
    raise ZeroDivisionError


def test_kill_9(command, train, unbroken):
    rng = random.Random(1)
    for _ in range(3):
        kill_once(command, RUN, rng, most_changes=5)
    ssl_net(*train)
    assert differences(RUN, unbroken) == []


@pytest.mark.parametrize(
    ("number", "step"), [(signal.SIGINT, 9), (signal.SIGTERM, 12), (signal.SIGINT, 22)]
)
def test_a_signal_saves_the_step_and_leaves_any_validation(train, unbroken, number, step):
    handler = signal.getsignal(number)
    with at_step(step, lambda: os.kill(os.getpid(), number)), pytest.raises(SystemExit) as end:
        ssl_net(*train)
    assert end.value.code == 128 + number
    assert (record(FIRST).step, record(FIRST).owes_validation) == (step, step != 9)
    assert signal.getsignal(number) == handler
    ssl_net(*train)
    assert differences(RUN, unbroken) == []


def test_work_is_saved_by_the_clock_between_validations(train, unbroken, monkeypatch):
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 0)
    with at_step(5, crash), pytest.raises(ZeroDivisionError):
        ssl_net(*train)
    assert record(FIRST).step == 4
    assert {path.stem for path in RUN.glob("phases/*/step-*")} == {"step-3", "step-4"}
    ssl_net(*train)
    assert differences(RUN, unbroken) == []


def test_a_restart_that_was_cut_short_is_resumed_and_not_repeated(train, unbroken):
    shutil.copytree(unbroken, RUN)
    with at_step(8, crash), pytest.raises(ZeroDivisionError):
        ssl_net(*train, "--restart")
    ssl_net(*train, "--restart")
    assert differences(RUN, unbroken) == []
    assert [path.name for path in RUN.glob("replaced/*")] == ["1"]
    with at_step(1, crash), pytest.raises(ZeroDivisionError):
        ssl_net(*train, "--restart")


def test_a_full_disk_stops_the_run_at_its_last_whole_save(train, unbroken):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with at_step(8, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, limits[1]))):
            message = refusal(*train)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "full disk" in message
    assert "goes on from step 6" in message
    assert {path.stem for path in RUN.glob("phases/*/step-*")} == {"step-6"}
    ssl_net(*train)
    assert differences(RUN, unbroken) == []


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage"),
    [("phase.json", cut_in_half), ("step-20.index", Path.unlink), ("step-20.data-*", flip_a_bit)],
)
def test_a_damaged_save_falls_back_to_the_one_before(
    train, unbroken, capsys, monkeypatch, name, damage
):
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 0)
    with at_step(21, crash), pytest.raises(ZeroDivisionError):
        ssl_net(*train)
    damage(*RUN.glob(f"phases/{FIRST}/{name}"))
    events = next(RUN.glob(f"logs/{FIRST}/events*"))
    os.truncate(events, events.stat().st_size - 3)
    ssl_net(*train)
    assert "damaged; going back to step 19" in capsys.readouterr().out
    assert differences(RUN, unbroken) == []


@pytest.mark.parametrize("name", ["phase.json", "step-2.index", "step-2.data-00000-of-00001"])
def test_a_damaged_finished_run_is_not_scored_until_it_is_mended(run, trained, name):
    cut_in_half(run / "phases" / FIRST / name)
    assert FIRST in refusal("evaluate", "--run_dir=run")
    ssl_net(*RETRAIN)
    assert differences(run, trained) == []


def test_a_loss_that_turns_nan_saves_nothing(run):
    shutil.rmtree(run / "phases" / "joint")
    before = contents(run / "phases")
    flags = ("--set=joint.learning_rate=1e30", "--set=joint.steps=9")
    assert "not finite" in refusal(*RETRAIN, "--stage=3", *flags)
    assert contents(run / "phases") == before


@pytest.mark.parametrize("factor", [np.nan, 1e30])
def test_a_bad_gradient_under_a_finite_loss_saves_nothing(train, monkeypatch, factor):
    # At 1e30 the weights stay finite, and only Adam's squares overflow.
    spoiled = tf.custom_gradient(lambda loss: (loss, lambda upstream: factor * upstream))
    chamfer = losses.chamfer_loss
    monkeypatch.setattr(losses, "chamfer_loss", lambda *clouds: spoiled(chamfer(*clouds)))
    monkeypatch.setattr(callbacks, "SECONDS_BETWEEN_SAVES", 0)
    assert "gradients of point_autoencoder are not finite at step 1" in refusal(*train)
    assert not list(RUN.glob("phases/*/step-*"))


def test_a_nan_in_the_middle_of_a_dispatch_is_named_and_not_saved(train, monkeypatch):
    chamfer, calls = losses.chamfer_loss, tf.Variable(0.0)

    def spoiled(*clouds):
        # The one eager call is the trial that records the code.
        step = calls.assign_add(0 if tf.executing_eagerly() else 1)
        return chamfer(*clouds) + tf.where(step == 4, np.nan, 0.0)

    monkeypatch.setattr(losses, "chamfer_loss", spoiled)
    monkeypatch.setattr(trainer, "SECONDS_PER_DISPATCH", 1000)
    assert "not finite at step 4," in refusal(*train)
    assert not list(RUN.glob("phases/*/step-*"))


def test_a_view_that_is_damaged_deep_in_the_data_is_blamed_on_the_data(train, monkeypatch):
    pngs, calls = Store.pngs, itertools.count()

    def damaged(store, views):
        return [b"not a picture"] * len(views) if len(views) and next(calls) else pngs(store, views)

    monkeypatch.setattr(Store, "pngs", damaged)
    flags = ("--set=point_autoencoder.validate_every=99", "--set=point_autoencoder.steps=1")
    assert "copy or prepare it again" in refusal(*train, *flags)


def test_a_second_trainer_is_refused(run):
    with run_folder.locked(run):
        assert "another process" in refusal(*RETRAIN)
