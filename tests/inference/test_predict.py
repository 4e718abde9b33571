import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import support
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import contents, refusal

import ssl_net
from ssl_net.errors import UserError
from ssl_net.geometry import camera
from ssl_net.geometry.colouring import colours_of
from ssl_net.inference import predictor as predictor_module
from ssl_net.preprocessing.framing import frame, framed_view
from ssl_net.preprocessing.masking import box_of, silhouettes_of

CLONE = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def predictor(trained):
    return ssl_net.load(trained)


@pytest.fixture
def pictures(store):
    """Of a bench, a car and a chair; the first is also a.png."""
    pictures = store.pictures(store.first_views[store.models_in("test")[[0, 2, 4]]])
    Image.fromarray(pictures[0]).save("a.png")
    return pictures


@pytest.fixture
def command(trained, predictor, monkeypatch):
    """`ssl-net predict`, without loading the weights again."""
    monkeypatch.setattr(predictor_module, "Predictor", lambda *_, **__: predictor)
    return ("predict", f"--run_dir={trained}")


def test_arrays_paths_and_places_in_the_picture_give_the_same_points(predictor, pictures):
    result = predictor.predict(pictures)
    assert result.points.shape == result.colours.shape == (3, 2048, 3)
    assert not np.allclose(result.points[0], result.points[1], atol=1e-7)
    assert_allclose(result.rotations @ result.rotations.swapaxes(1, 2), [np.eye(3)] * 3, atol=1e-5)
    moved = np.pad(pictures[0], [(200, 3), (0, 50), (0, 0)])
    for same in ("a.png", [Path("a.png")], pictures[0], [moved, pictures[1]]):
        found = predictor.predict(same)
        assert_array_equal(found.pictures[0], result.pictures[0])
        assert_allclose(found.points[0], result.points[0], atol=1e-6)
    assert_array_equal(found.boxes[0], result.boxes[0] + [0, 200, 0, 200])


def test_an_object_is_scaled_as_in_the_pix3d_protocol_and_set_lower(pictures):
    for picture in pictures:
        left, top, right, bottom = box_of(silhouettes_of(picture))
        expected = framed_view(picture[top:bottom, left:right], centred=True)[4:132, 4:132] / 255
        expected[..., :3] *= expected[..., 3:]
        assert_allclose(frame(picture), np.roll(expected, 4, axis=0), atol=0.02)


@pytest.mark.parametrize("images", [[], np.ones((2, 9, 9, 4)), np.ones((2, 9, 9, 5), np.uint8)])
def test_bad_arrays_are_refused(predictor, images):
    with pytest.raises(UserError, match=r"one picture or more|must be uint8"):
        predictor.predict(images)


def test_seen_points_take_their_pixels_and_hidden_ones_their_mirror_images():
    wall = np.mgrid[-0.2:0.2:40j, -0.2:0.2:40j, 0.15:0.15:1j].reshape(3, -1).T
    cloud = np.concatenate([wall, wall * [1, 1, -1]])
    picture = np.ones((128, 128, 4))
    picture[:64, :, 1:3] = picture[64:, :, :2] = 0
    rotation = camera.rotations_at(np.radians(90), np.array(0.0))
    colours = colours_of(cloud, rotation, np.array([0, 0, 1.4]), picture)
    assert (colours[cloud[:, 1] > 0.02] == [255, 0, 0]).all()
    assert (colours[cloud[:, 1] < -0.02] == [0, 0, 255]).all()


@pytest.mark.parametrize("form", ["ply", "glb", "xyz", "npy"])
def test_each_format_holds_the_points_and_the_record_holds_the_pose(
    command, predictor, pictures, form
):
    support.ssl_net(*command, "a.png", f"--out=a.{form}", "--frame=camera")
    result, record = predictor.predict("a.png"), json.loads(Path(f"a.{form}.json").read_text())
    if form == "npy":
        points = np.load("a.npy")
    else:
        (cloud,) = trimesh.load_scene(f"a.{form}").dump()
        points = cloud.vertices
    posed = result.points[0] @ np.transpose(record["rotation"]) + record["translation"]
    assert_allclose(points, posed, atol=1e-5)
    if form in ("ply", "glb"):
        gamma = 2.2 if form == "glb" else 1
        assert_allclose(cloud.colors[:, :3] / 255, (result.colours[0] / 255) ** gamma, atol=0.003)


def test_one_bad_file_does_not_stop_a_folder(command, pictures, capsys):
    Path("in/deep").mkdir(parents=True)
    for name, picture in zip(("b.png", "b.webp", "deep/b.png"), pictures, strict=True):
        Image.fromarray(picture).save(f"in/{name}")
    Path("in/a.jpg").write_text("not a picture")
    for _ in range(2):
        assert "1 of 4 pictures were skipped" in refusal(*command, "--preview", "in", "--out=in")
        assert "skipped: cannot read the picture in/a.jpg" in capsys.readouterr().err
    clouds = sorted(str(path) for path in Path("in").rglob("*.ply"))
    assert clouds == ["in/b.png.ply", "in/b.webp.ply", "in/deep/b.ply"]
    assert Image.open("in/deep/b.preview.png").width > 1000


def test_only_an_unchanged_prediction_of_the_same_picture_is_replaced(command, pictures):
    Path("other").mkdir()
    Image.fromarray(pictures[1]).save("other/a.png")
    support.ssl_net(*command, "a.png", "--out=v1.0/")
    assert "give --overwrite" in refusal(*command, "other/a.png", "--out=v1.0")
    support.ssl_net(*command, "other/a.png", "--out=v1.0/a.ply")
    Path("v1.0/a.ply").write_text("edited")
    assert "give --overwrite" in refusal(*command, "other/a.png", "--out=v1.0/a.ply")
    support.ssl_net(*command, "a.png", "--out=v1.0", "--overwrite")


def test_loading_leaves_the_callers_random_numbers_alone(trained):
    np.random.seed(1)  # noqa: NPY002
    ssl_net.load(trained)
    assert np.random.random() == np.random.RandomState(1).random()  # noqa: NPY002


def test_a_folder_of_masks_goes_by_name(command, predictor, pictures):
    Path("in/masks").mkdir(parents=True)
    for name, picture in zip("ab", pictures, strict=False):
        Image.fromarray(picture[..., :3]).save(f"in/{name}.bmp")
        Image.fromarray(picture[..., 3]).save(f"in/masks/{name}.png")
    support.ssl_net(*command, "in", "--mask=in/masks", "--out=out", "--format=npy")
    expected = predictor.predict(pictures[1, ..., :3], [silhouettes_of(pictures[1])])
    assert_allclose(np.load("out/b.npy"), expected.points[0], atol=1e-6)
    assert len(contents("out")) == 4


def test_the_page_is_self_contained_and_names_stay_text(command, pictures):
    shutil.copy("a.png", "<b>.png")
    support.ssl_net(*command, "<b>.png", "--out=a.ply", "--preview=page.html")
    page = Path("page.html").read_text()
    assert "<h1>&lt;b&gt;.png</h1>" in page
    assert "<script src" not in page


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "give IMAGE"),
        ("a.png", "give --out"),
        ("a.png --out=x.fbx", "end in .ply, .xyz, .npy, .glb"),
        ("a.png --out=x.ply --format=npy", "end in .npy"),
        ("a.png b.png --out=x.ply", "must be a folder"),
        ("a.png b.png --out=x --mask=a.png", "--mask must be a folder"),
        ("a.png --out=x.ply --mask=none.png", "cannot read the picture none.png"),
        ("a.png --out=x.ply --box=1,2", "four numbers"),
        ("a.png --out=x.ply --preview=gif", "takes png or html"),
        ("a.png --out=x.ply --preview=a.png --overwrite", "is an input"),
        ("a.png --out=scan.ply", "not an unchanged prediction"),
        ("none.jpg --out=x.ply", "cannot read the picture none.jpg"),
        ("empty --out=x", "holds no pictures"),
    ],
)
def test_bad_input_gets_one_clear_line_and_changes_nothing(command, pictures, flags, words):
    Path("scan.ply").write_text("mine")
    Path("empty").mkdir()
    before = contents(".")
    assert words in refusal(*command, *flags.split())
    assert contents(".") == before


def test_before_stage_3_there_are_points_and_no_pose(run, pictures):
    shutil.rmtree(run / "phases" / "joint")
    support.ssl_net("predict", "a.png", "--run_dir=run", "--out=a.ply", "--preview")
    assert json.loads(Path("a.ply.json").read_text())["rotation"] is None
    assert len(trimesh.load("a.ply", process=False).vertices) == 2048
    with pytest.raises(UserError, match="no pose net"):
        _ = ssl_net.load(run).predict(pictures).camera_points


def test_figure_10_needs_no_compiler(trained, pictures):
    script = CLONE / "experiments" / "figure_photographs.py"
    environment = {**os.environ, "CXX": "no-compiler", "SSL_NET_CACHE": str(Path.cwd() / "cache")}
    flags = [f"--run_dir={trained}", "--out=."]
    subprocess.run([sys.executable, script, "a.png", "a.png", *flags], env=environment, check=True)
    assert Image.open("photographs.png").height > 600


def test_the_export_gives_the_same_points_without_our_code(command, predictor, pictures):
    support.ssl_net("export", command[1], "--out=saved")
    assert "not an unchanged export" in refusal("export", "--out=saved")
    np.save("pictures.npy", pictures)
    code = (
        "import sys; sys.modules['ssl_net'] = None; import numpy as np, tensorflow as tf; "
        "model = tf.saved_model.load('saved'); pictures = np.load('pictures.npy'); "
        "served = model.signatures['serving_default'](images=tf.constant(pictures)); "
        "np.savez('found.npz', called=model(pictures)['points'], **served)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    expected, found = predictor.predict(pictures), np.load("found.npz")
    for name in ("points", "rotations", "translations"):
        assert_allclose(found[name], getattr(expected, name), atol=1e-5)
    assert_array_equal(found["called"], found["points"])
