import os
import shutil
from pathlib import Path

import pillow_heif
import pytest
from PIL import Image
from support import TINY_SCHEDULE, ssl_net

from ssl_net.commands.runner import start_tensorflow
from ssl_net.data.store import Store
from ssl_net.machine import has_avx2_without_vnni

# Tests predict single pictures, and compare this process's weights with a command's, bit for bit.
if has_avx2_without_vnni():
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
start_tensorflow()
# The package only reads HEIC, with pi-heif. The tests write their samples with its sibling.
Image.register_save(
    "HEIF", lambda image, file, _: pillow_heif.from_pillow(image).save(file, **image.encoderinfo)
)


@pytest.fixture(autouse=True)
def _own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A train, a val and a test model of each category, with two views each."""
    path = tmp_path_factory.mktemp("data") / "tiny.h5"
    ssl_net("prepare", "--procedural=39", "--views=2", f"--out={path}")
    return path


@pytest.fixture
def store(data):
    with Store(data) as opened:
        yield opened


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    """A finished run, which no test may change."""
    home = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        ssl_net("train", f"--data={data}", "--run_dir=run", "--preset=quick", *TINY_SCHEDULE)
    return home / "run"


@pytest.fixture
def run(trained):
    """A test's own copy of the finished run."""
    return Path(shutil.copytree(trained, "run"))


@pytest.fixture
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real meshes in ../shared/data")
    return folder
