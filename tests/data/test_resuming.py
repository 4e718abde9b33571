import functools
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest
import trimesh
from support import cut_in_half, prepared, refusal

from ssl_net.data import preparation, workers
from ssl_net.data.workers import Unusable, Workers

FLAGS = ("--procedural=39", "--views=2")
COMMAND = (sys.executable, "-m", "ssl_net", "prepare", *FLAGS, "--out=x.h5")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2])}


def pieces():
    return sorted(Path("x.h5.partial").glob("*.piece"))


def assert_resumes(store, capsys, ready):
    assert not Path("x.h5").exists()
    with prepared(*FLAGS) as resumed:
        assert resumed.fingerprint == store.fingerprint
    assert f"Resumed: {ready} models" in capsys.readouterr().out
    assert sorted(os.listdir()) == [".x.sheet.json", "x.h5", "x.sheet.png"]


def test_a_killed_preparation_resumes_to_the_same_data(store, capsys):
    with subprocess.Popen(COMMAND, env=ENVIRONMENT, stderr=subprocess.PIPE) as process:
        while len(pieces()) < 3 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        # The workers share this pipe, so it ends only once they have too.
        process.communicate(timeout=60)
    cut_in_half(pieces()[0])
    assert_resumes(store, capsys, len(pieces()) - 1)


def test_a_disk_that_fills_while_joining_loses_nothing(store, capsys):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500_000, 500_000))
    result = subprocess.run(
        COMMAND, env=ENVIRONMENT, preexec_fn=limit, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "the disk is full" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert_resumes(store, capsys, 39)


def test_a_piece_is_made_again_if_its_mesh_has_changed(monkeypatch, capsys):
    Path("meshes").mkdir()
    for name in "abc":
        trimesh.creation.box().export(f"meshes/{name}.ply")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(preparation, "write_store", interrupt)
        prepared("--meshes=meshes", "--views=1")
    trimesh.creation.box((1, 1, 5)).export("meshes/b.ply")
    with prepared("--meshes=meshes", "--views=1") as resumed:
        assert resumed.clouds(resumed.models_in("all")).max(axis=(1, 2)).argmax() == 1
    assert "Resumed: 2 models" in capsys.readouterr().out


def test_two_processes_do_not_prepare_one_file():
    with filelock.FileLock("x.h5.partial/.lock"):
        assert "another process" in refusal("prepare", *FLAGS, "--out=x.h5")


def test_a_crash_a_hang_or_an_error_costs_only_its_own_call(monkeypatch):
    monkeypatch.setattr(workers, "MOST_SECONDS", 1)
    calls = {
        "crashed": functools.partial(signal.raise_signal, signal.SIGKILL),
        "over the limit of 1 seconds": functools.partial(time.sleep, 30),
        "ValueError": functools.partial(int, "x"),
    }
    with Workers() as pool:
        for words, call in calls.items():
            with pytest.raises(Unusable, match=words):
                pool.call(call)
            assert pool.call(functools.partial(os.write, 1, b"chatter")) == 7
