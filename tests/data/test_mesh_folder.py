import os
import unicodedata
from pathlib import Path

import pytest

from ssl_net.data.rendering.shapes import Shots
from ssl_net.data.sources.mesh_folder import mesh_source
from ssl_net.errors import UserError
from ssl_net.files import folders
from ssl_net.geometry.frames import Axes


def source_of(paths, rows=None):
    for path in map(Path("top").joinpath, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    if rows:
        Path("models.csv").write_text(rows, encoding="utf-8")
    return mesh_source(Path("top"), rows and Path("models.csv"), Axes(), Shots(1), 0)


def names_of(source):
    return ["/".join(recipe.name) for recipe in source.recipes]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["car/a.OBJ", "car/a.mtl", "chair/chair.ply"], ["car/a", "chair/chair"]),
        (["a.stl", "b v1.2.glb"], ["object/a", "object/b v1.2"]),
        (["unpacked/car/a.obj", "unpacked/椅子/b.obj"], ["car/a", "椅子/b"]),
        (["car/a.obj", "__MACOSX/car/a.obj", "car/._a.obj", ".git/x/a.obj"], ["car/a"]),
        (["car/a/model.obj", "car/b/B.obj", "car/c/typo.obj"], ["car/a", "car/b", "car/c"]),
        (["car/a.obj", "train/b.obj"], ["car/a", "train/b"]),
        (["test/car/a.obj", "train/car/b.obj"], ["car/a", "car/b"]),
        (["car/a/meshes/model.obj"], ["car/a"]),
        (["car/a.glb", "car/a.gltf", "car/b.gltf", "car/b.bin"], ["car/a", "car/b"]),
        (["car/a.stl", "car/a.step", "car/b.step"], ["car/a", "car/b"]),
        ([os.fsdecode(b"car/caf\xe9.obj")], ["car/caf\\xe9"]),
    ],
)
def test_names_come_from_the_folders(paths, names):
    assert names_of(source_of(paths)) == names


def test_train_and_test_folders_give_the_split():
    source = source_of(["ModelNet10/bed/train/1.off", "ModelNet10/bed/Test/2.off"])
    assert source.splits.given == {("bed", "1"): "train", ("bed", "2"): "test"}


def test_a_mesh_at_another_depth_is_listed():
    source = source_of(["car/a.obj", "car/b.obj", "car/old/a.obj", "loose.obj"])
    assert names_of(source) == ["car/a", "car/b"]
    assert {problem.id for problem in source.skipped} == {"a", "loose"}


def test_a_model_in_a_format_that_is_not_read_is_listed():
    source = source_of(["car/a.obj", "car/a.blend", "car/b.FBX", "car/c/model.dae"])
    assert names_of(source) == ["car/a"]
    assert [(problem.category, problem.id) for problem in source.skipped] == [
        ("car", "b"),
        ("car", "c"),
    ]
    assert "b.FBX is FBX" in source.skipped[0].reason


def test_links_are_followed_but_not_in_circles():
    Path("elsewhere").mkdir()
    Path("elsewhere/b.obj").touch()
    Path("top/car").mkdir(parents=True)
    Path("top/linked").symlink_to("../elsewhere")
    Path("top/car/back").symlink_to("..")
    source = source_of(["car/a.obj"])
    assert (names_of(source), source.skipped) == (["car/a", "linked/b"], [])


@pytest.mark.parametrize(
    ("paths", "rows", "given"),
    [
        (["a.obj"], "id,split\na,test\n", {("object", "a"): "test"}),
        (["a.obj"], "category,id,split\ncar,a,test\n", {("car", "a"): "test"}),
        (["unpacked/a.obj"], "category,id,split\ncar,a,test\n", {("car", "a"): "test"}),
        (["car/a.obj"], "id,split\nA,Validation\n", {("car", "a"): "val"}),
        (["Car/e\u0301.obj"], "category,id,split\ncar,é,test\n", {("Car", "e\u0301"): "test"}),
        (
            ["car/a.obj", "car/A.stl"],
            "id,split\na,test\nA,val\n",
            {("car", "a"): "test", ("car", "A"): "val"},
        ),
    ],
)
def test_a_split_file_finds_its_meshes(paths, rows, given):
    assert source_of(paths, unicodedata.normalize("NFC", rows)).splits.given == given


@pytest.mark.parametrize(
    ("paths", "rows", "words"),
    [
        (
            ["car/007.obj"],
            "category,id,split\ncar,7,test\n",
            "no split for 1 of the meshes, such as car/007",
        ),
        (["car/a.obj"], "category,id,split\ncar,a,test\nlamp,1,val\n", "no mesh, such as lamp/1"),
        (["a.obj"], "category,id,split\ncar,a,test\nlamp,a,val\n", "both fit a"),
        (["car/a.obj", "car/a.stl"], None, "the same id"),
        (["car/a.fbx", "car/b.fbx"], None, "none of the 2 models.*a.fbx is FBX"),
        (["car/a.zip", "car/b.zip"], None, "ending in .glb.*these files: 2 .zip"),
    ],
)
def test_an_unclear_folder_is_refused(paths, rows, words):
    with pytest.raises(UserError, match=words):
        source_of(paths, rows)


def test_a_folder_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(folders, "MOST_ENTRIES", 2)
    with pytest.raises(UserError, match="over 2 files"):
        source_of(["a.obj", "b.obj", "c.obj"])
