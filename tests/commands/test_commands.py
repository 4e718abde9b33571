import http.client
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import contents, cut_in_half, refusal, ssl_net

from ssl_net.machine import has_avx2_without_vnni

CLONE = Path(__file__).resolve().parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=CLONE)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-m", "ssl_net"], "prepare"),
        (["-m", "ssl_net", "prepare"], "--meshes"),
        (["-m", "ssl_net", "train"], "--init_from"),
        *(([str(script)], "usage:") for script in sorted(CLONE.glob("experiments/[a-z]*.py"))),
    ],
)
def test_help_does_not_wait_for_tensorflow(arguments, words):
    result = python("-X", "importtime", *arguments, "--help")
    assert result.returncode == 0
    assert words in result.stdout
    assert "tensorflow" not in result.stderr


def test_a_failure_is_one_line_with_no_chatter(run, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    cut_in_half(run / "phases" / "joint" / "step-2.index")
    result = python("experiments/eval_shapenet.py", f"--run_dir={run.absolute()}")
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert "cut off" in result.stderr


@pytest.mark.skipif(
    not has_avx2_without_vnni(), reason="other processors keep TensorFlow's own rule"
)
def test_training_takes_onednns_fast_convolutions_and_never_its_slow_one(monkeypatch):
    # At this size, the last maps are narrower than their kernels.
    ssl_net("prepare", "--procedural=39", "--views=2", "--size=64", "--out=x.h5")
    data, run_dir = Path("x.h5").absolute(), Path("run").absolute()
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS")
    monkeypatch.setenv("ONEDNN_VERBOSE", "profile_exec")
    # Batches of 5 leave one of the 26 validation views over.
    flags = ("--preset=quick", "--steps=1", "--batch_size=5")
    result = python("-m", "ssl_net", "train", f"--data={data}", f"--run_dir={run_dir}", *flags)
    assert result.returncode == 0, result.stderr
    assert ",convolution," in result.stdout
    assert ",convolution,ref" not in result.stdout


def test_tensorboard_serves_the_run(trained):
    command = [sys.executable, "-m", "ssl_net", "tensorboard", f"--run_dir={trained}", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=CLONE) as server:
        try:
            address = re.search(r"http://(localhost:\d+)", server.stdout.readline())[1]
            connection = http.client.HTTPConnection(address, timeout=30)
            connection.request("GET", "/data/logdir")
            assert json.load(connection.getresponse()) == {"logdir": str(trained / "logs")}
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("variables", "flags"),
    [
        ([], "--data='data/procedural.h5' --preset='quick'"),
        (["DATA=it's mine.h5"], "--data='it'\\''s mine.h5'"),
        (["RUN=old run", "FLAGS=--restart"], "--run_dir='old run' --restart"),
    ],
)
def test_make_passes_its_variables_on(variables, flags):
    Path("old run").mkdir()
    Path("old run/run.json").touch()
    command = ["make", "--dry-run", "-f", CLONE / "Makefile", "stage2", *variables]
    # Without the variables that `make test` itself was given.
    printed = subprocess.check_output(command, text=True, env={"PATH": os.environ["PATH"]})
    assert " ".join(printed.replace("\\\n", "").split()).endswith(f"train_stage2.py {flags}")


def test_importing_the_ops_imports_nothing_for_meshes_or_plots():
    code = (
        "import sys, ssl_net.ops; print({'trimesh', 'embreex', 'ssl_net.plots'} & {*sys.modules})"
    )
    assert python("-c", code).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit", "no command 'fit'"),
        ("prepare --out=x.h5", "either --meshes"),
        ("prepare --procedural=3", "give --out"),
        ("prepare --procedural=0 --out=x.h5", "--procedural"),
        ("prepare --meshes=nowhere --out=x.h5", "no folder of meshes"),
        ("prepare --meshes=. --out=x.h5", "holds no <category>/<id>"),
        ("prepare --procedural=3 --up=+z --out=x.h5", "--up goes with --meshes"),
        ("prepare --renderings=cut.h5 --out=x.h5", "unpack it"),
        ("inspect", "give DATA"),
        ("inspect cut.h5", "cut off"),
        ("train", "give --data"),
        ("train 1", "unexpected argument"),
        ("train --stage=4", "1|2|3|all"),
        ("train --seeed=1", "seeed"),
        ("train --data=nowhere.h5", "no data set at nowhere.h5"),
        ("train --data=cut.h5", "cut off"),
        ("train --data=notes/todo.txt", "not a data set"),
        ("train --data=ok.h5 --preset=huge", "choose from paper, small, quick"),
        ("train --data=ok.h5 --learning_rate=nan", "must be finite"),
        ("train --data=ok.h5 --set=joint.rate=1", "the settings are"),
        ("train --data=ok.h5 --set=joint.steps=many", "many"),
        ("train --data=ok.h5 --run_dir=notes", "not a run folder"),
        ("train --data=ok.h5 --init_from=notes", "not a run folder"),
        ("train --data=ok.h5 --image_encoder=nowhere:Net", "cannot import"),
        ("train --data=ok.h5 --image_encoder=os:abort", "must be a subclass"),
        ("train --data=ok.h5 --image_encoder=keras.layers:Dense", "with no arguments"),
        ("evaluate", "no run has been trained"),
        ("evaluate --run_dir=notes", "not a run folder"),
    ],
)
def test_bad_input_gets_one_clear_line_and_changes_nothing(data, command, words):
    shutil.copy(data, "ok.h5")
    cut_in_half(Path(shutil.copy(data, "cut.h5")))
    Path("notes").mkdir()
    Path("notes/todo.txt").write_text("mine")
    before = contents(".")
    assert words in refusal(*command.split())
    assert contents(".") == before
