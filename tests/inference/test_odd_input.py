"""Odd pictures, odd names and odd host programs, with the shipped weights."""

import errno
import os
import random
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest
import support
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import contents, refusal

import ssl_net
from ssl_net.files.pictures import read_picture
from ssl_net.inference import bulk
from ssl_net.inference import predictor as predictor_module
from ssl_net.inference.outputs import plan
from ssl_net.preprocessing.cutout import cut_out


@pytest.fixture(scope="module")
def predictor():
    return ssl_net.load()


@pytest.fixture
def loaded(predictor, monkeypatch):
    """Keeps the commands from loading the weights again."""
    monkeypatch.setattr(predictor_module, "Predictor", lambda *_, **__: predictor)


def triangle(height=60, width=60):
    """Returns a red triangle on a transparent background."""
    picture = np.zeros((height, width, 4), np.uint8)
    picture[np.linspace(0, 0.7, height)[:, None] >= np.linspace(0, 1, width)] = (200, 0, 0, 255)
    return picture


def save(name, picture=None):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(triangle() if picture is None else picture).save(name, "png")


def test_pictures_whose_names_overlap_get_a_cloud_each(loaded, predictor):
    names = ["x.jpg", "x.png", "x.jpg.png", "x.jpg.png.png"]
    for number, name in enumerate(names):
        save(f"in/{name}", triangle(30 + 20 * number))
    support.ssl_net("predict", "in", os.path.abspath("in/x.jpg"), "--out=out", "--format=npy")
    assert len(list(Path("out").glob("*.npy"))) == len(names)
    for name in names:
        expected = predictor.predict(f"in/{name}").points[0]
        assert_allclose(np.load(f"out/{name}.npy"), expected, atol=0.02)


def test_names_too_long_for_an_ending_are_shortened_and_stay_distinct():
    pictures = [Path("é" * 125 + f"{number}.png") for number in range(2)]
    tasks = plan(pictures, None, "out", None, "html")
    names = {os.fsencode(path.name) for task in tasks for path in task.outputs}
    assert len(names) == 6
    assert max(map(len, names)) <= 255


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
@pytest.mark.parametrize("preview", ["png", "html"])
def test_long_names_and_names_that_are_not_utf8_are_predicted(loaded, capsys, preview):
    stems = ["a" * 240, "b" * 251, os.fsdecode(b"caf\xe9")]
    for stem in stems:
        save(f"in/{stem}.png")
    for _ in range(2 if preview == "png" else 1):
        support.ssl_net("predict", "in", "--out=out", f"--preview={preview}")
    assert len(os.listdir("out")) == 9
    assert {f"{stems[0]}.ply", f"{stems[2]}.ply"} < set(os.listdir("out"))
    assert "out/caf" in capsys.readouterr().out


@pytest.mark.parametrize("shape", [(1_000_000, 16), (16, 1_000_000)])
def test_a_long_strip_needs_memory_in_proportion_to_its_pixels(shape):
    picture = triangle(*shape)
    picture[: shape[0] // 2, : shape[1] // 2] = 255
    tracemalloc.start()
    try:
        cutout = cut_out(picture)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert max(cutout.picture.shape) == 1024
    assert peak < 2 * picture.nbytes


def test_odd_pictures_cost_only_their_own_clouds(loaded, capsys):
    wire = np.zeros((100_000, 16, 4), np.uint8)
    wire[np.arange(100_000), np.arange(100_000) % 16] = 255
    save("in/a-wire.png", wire)
    save("in/b-strip.png", triangle(100_000, 16))
    save("in/c-strip.png", triangle(16, 100_000))
    save("in/d-plain.png", np.full((100_000, 16, 3), 255, np.uint8))
    Path("in/e-loop.png").symlink_to("e-loop.png")
    save("in/f-good.png")
    assert "3 of 6 pictures were skipped" in refusal("predict", "in", "--out=out", "--preview")
    assert "a-wire.png: the object is too thin" in capsys.readouterr().err
    assert sorted(path.stem[0] for path in Path("out").glob("*.ply")) == ["b", "c", "f"]


def test_a_failed_write_keeps_that_pictures_old_files_and_the_rest_go_on(loaded, monkeypatch):
    save("in/a.png")
    support.ssl_net("predict", "in", "--out=out")
    before, write_json = contents("out"), bulk.write_json
    save("in/a.png", triangle(30))
    save("in/b.png")

    def fail_for_a(path, content):
        if path.name == "a.ply.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_json(path, content)

    monkeypatch.setattr(bulk, "write_json", fail_for_a)
    assert "1 of 2 pictures were skipped" in refusal("predict", "in", "--out=out")
    assert before.items() < contents("out").items()
    assert sorted(os.listdir("out")) == ["a.ply", "a.ply.json", "b.ply", "b.ply.json"]


def test_the_hosts_precision_policy_changes_nothing_and_is_kept(predictor):
    expected, state = predictor.predict(triangle()).points, random.getstate()
    keras.config.set_dtype_policy("mixed_float16")
    try:
        assert_array_equal(ssl_net.load().predict(triangle()).points, expected)
        assert keras.config.dtype_policy().name == "mixed_float16"
    finally:
        keras.config.set_dtype_policy("float32")
    assert random.getstate() == state


def test_threads_share_a_predictor_and_leave_the_hosts_warnings_alone(predictor):
    save("a.png")
    expected, filters = predictor.predict("a.png").points, list(warnings.filters)
    shared = ssl_net.load()
    with ThreadPoolExecutor(6) as pool:
        for result in pool.map(shared.predict, ["a.png"] * 6):
            assert_array_equal(result.points, expected)
        list(pool.map(read_picture, [Path("a.png")] * 300))
    assert warnings.filters == filters


def test_an_export_replaces_only_an_unchanged_export(loaded, monkeypatch):
    def export(_, out):
        out.mkdir()
        (out / "saved_model.pb").write_bytes(os.urandom(8))

    monkeypatch.setattr("ssl_net.inference.saved_model.export", export)
    support.ssl_net("export", "--out=saved")
    first = contents("saved")
    support.ssl_net("export", "--out=saved")
    assert contents("saved") != first
    Path("saved/notes.txt").write_text("mine")
    assert "not an unchanged export" in refusal("export", "--out=saved")
    assert "is a file" in refusal("export", "--out=saved/notes.txt")
    assert contents("saved")["notes.txt"] == b"mine"
