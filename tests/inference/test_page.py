"""Uses `ssl-net serve` as its page does, over HTTP, but with no browser."""

import importlib.util
import io
import json
import os
import re
import secrets
import socket
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image, ImageDraw
from support import SUPPORT, refusal

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("gradio"), reason="needs Gradio")


class Visitor:
    """Sends the requests that the page's script sends, in one session."""

    def __init__(self, http):
        self.http, self.session = http, secrets.token_hex(6)
        events = http.get("config").json()["dependencies"]
        self.events = {event["api_name"]: event["id"] for event in events}

    def send(self, name, content):
        return self.http.post("gradio_api/upload", files={"files": (name, content)})

    def drop(self, name, content):
        (path,) = self.send(name, content).json()
        return self.act("on_upload", as_file(path), "Cloud")["data"][2:]

    def act(self, name, *data, event=None):
        session = {"session_hash": self.session}
        call = {"fn_index": self.events[name], "data": data, "event_data": event}
        self.http.post("gradio_api/queue/join", json=call | session).raise_for_status()
        with self.http.stream("GET", "gradio_api/queue/data", params=session) as stream:
            messages = (json.loads(line[5:]) for line in stream.iter_lines() if line)
            return next(each for each in messages if each["msg"] == "process_completed")["output"]

    def fetch(self, file):
        return io.BytesIO(self.http.get(file["url"]).raise_for_status().content)


def as_file(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}


def two_things():
    """A PNG, larger than the page shows it, of a large red thing and a smaller green one."""
    picture = Image.new("RGBA", (2048, 1000))
    ImageDraw.Draw(picture).ellipse((100, 100, 800, 900), "red")
    ImageDraw.Draw(picture).ellipse((1540, 200, 1760, 900), "lime")
    picture.save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The command's address and its working folder, which also holds a private file."""
    home, scratch = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("scratch")
    (home / "private.png").write_bytes(two_things())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"PYTHONPATH": str(SUPPORT.parents[1]), "TMPDIR": str(scratch)}
    settings["GRADIO_ALLOWED_PATHS"] = settings["GRADIO_TEMP_DIR"] = str(home)
    command = [sys.executable, "-m", "ssl_net", "serve", f"--port={port}", "--max_upload=1"]
    with subprocess.Popen(
        command, cwd=home, env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stdout if "The page is at" in line)
            yield re.search(r"http://127\.0\.0\.1:\d+/", line)[0], home
        finally:
            process.terminate()
    assert not list(scratch.glob("ssl-net-*")), "the photographs are deleted at the end"


@pytest.fixture
def visitor(server):
    import httpx

    with httpx.Client(base_url=server[0], timeout=300, trust_env=False) as http:
        yield Visitor(http)


def test_a_visitor_drops_a_photograph_clicks_another_object_and_downloads_it(visitor):
    def brightest(picture):
        pixels = np.asarray(Image.open(visitor.fetch(picture)))
        return np.argmax([pixels[250, 225, 0], pixels[275, 825, 1]])

    picture, note, figure = visitor.drop("things.png", two_things())
    assert brightest(picture) == 0
    assert "2 separate things" in note["value"] and "--" not in note["value"]
    assert len(json.loads(figure["plot"])["data"][0]["x"]) == 2048

    click = {"index": [825, 275], "value": None}
    _, picture, note, figure = visitor.act("on_click", None, "Mesh", event=click)["data"]
    assert brightest(picture) == 1
    assert not note["visible"]
    assert json.loads(figure["plot"])["data"][0]["type"] == "mesh3d"

    (file,) = visitor.act("_on_download", None, "Mesh", "ply", "30cm")["data"]
    mesh = trimesh.load(visitor.fetch(file), "ply")
    assert file["orig_name"] == "things.ply"
    assert mesh.is_volume and mesh.extents.max() == pytest.approx(0.3)
    assert mesh.visual.vertex_colors[:, :3].mean(axis=0).argmax() == 1

    assert "&lt;b&gt;" in visitor.act("_on_download", None, "Mesh", "ply", "<b>")["error"]
    other = Visitor(visitor.http).act("_on_download", None, "Mesh", "ply", "")
    assert other["error"] == "Drop a photograph first."


def test_a_bad_or_large_file_is_refused(visitor):
    picture, note, figure = visitor.drop("a.jpg", b"not a picture")
    assert picture is figure is None
    assert note["value"].startswith("a.jpg is damaged")
    assert visitor.send("a.png", bytes(2**20 + 1)).status_code == 413


def test_the_page_reaches_no_file_but_its_own(server, visitor):
    private = server[1] / "private.png"
    assert visitor.http.get(f"gradio_api/file={private}").status_code == 403
    assert "data" not in visitor.act("on_upload", as_file(private), "Cloud")


def test_the_page_answers_only_to_local_names_and_loads_nothing_from_elsewhere(visitor):
    assert visitor.http.get("config", headers={"Host": "other.invalid"}).status_code == 400
    config = visitor.http.get("config").json()
    assert not config["analytics_enabled"]
    assert not [sheet for sheet in config["stylesheets"] if "//" in sheet]
    assert not re.search(r'<(script|link)[^>]*(src|href)="(https?:)?//', visitor.http.get("").text)


def test_without_gradio_the_command_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert "the extra `serve`" in refusal("serve")
