"""`prepare --pairs`, on pictures that are drawn here from cameras of every kind."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from support import prepared, record, refusal, ssl_net, training_batches

from ssl_net.data.batches import plain_batches
from ssl_net.data.store import Store
from ssl_net.geometry import camera
from ssl_net.geometry.silhouettes import iou, project_silhouettes
from ssl_net.preprocessing.framing import frame
from ssl_net.preprocessing.photographs import find_object
from ssl_net.settings import Phase

# A convex shape with no symmetry, and with a box of diagonal 1 around the origin.
CORNERS = np.array([[-2, -2, -1], [2, -2, -1], [2, -2, 1], [-2, -2, 0], [1, 2, 1], [0, 2, -1]]) / 6
SCALE, ORIGIN = 250, np.array([900, -40, 300])
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
K = np.array([[520, 0, 210], [0, 480, 140], [0, 0, 1]])
AUGMENTED = Phase("a", 1, "chamfer", (), steps=2, batch_size=4, mirror=True, stretch=0.3)


def write_object(name, cameras=((40, 20, 2.5), (200, 35, 3)), turn=None, count=5000):
    """Each camera has an azimuth, an elevation and a distance, and is then rolled and panned."""
    folder, turn = Path("pairs", name), np.eye(3) if turn is None else turn
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    faces = CORNERS[rng.choice(ConvexHull(CORNERS).simplices, count - len(CORNERS))]
    points = np.einsum("nk,nkd->nd", rng.dirichlet([1, 1, 1], len(faces)), faces)
    np.save(folder / "cloud.npy", SCALE * np.vstack([CORNERS, points]) @ turn.T + ORIGIN)

    entries = {}
    astray = Rotation.from_euler("xyz", [1, -2, 15], degrees=True).as_matrix()
    for number, (azimuth, elevation, distance) in enumerate(cameras):
        rotation = astray @ camera.rotations_at(*np.radians([azimuth, elevation])) @ turn.T
        translation = astray @ [0, 0, SCALE * distance] - rotation @ ORIGIN
        seen = ((SCALE * CORNERS @ turn.T + ORIGIN) @ rotation.T + translation) @ K.T
        outline = seen[:, :2] / seen[:, 2:]
        picture = Image.new("RGBA", (400, 300))
        polygon = (outline[ConvexHull(outline).vertices]).ravel().tolist()
        ImageDraw.Draw(picture).polygon(polygon, (200, 40, 40, 255))
        picture.save(folder / f"{number}.png")
        entries[f"{number}.png"] = {"K": K.tolist(), "R": rotation.tolist(), "t": [*translation]}
    (folder / "cameras.json").write_text(json.dumps(entries))
    return folder


def edit_cameras(folder, change):
    entries = json.loads((folder / "cameras.json").read_text())
    change(entries)
    (folder / "cameras.json").write_text(json.dumps(entries))


def overlaps(batch):
    scenes = (batch.clouds, batch.rotations, batch.translations, batch.focal_lengths)
    projected = project_silhouettes(*map(np.asarray, scenes), size=batch.pictures.shape[1])
    return iou(projected, batch.silhouettes)


def reasons(store):
    return "\n".join(f"{p.category}/{p.id} {p.outcome}: {p.reason}" for p in store.problems())


def test_any_camera_becomes_an_upright_one_that_looks_at_the_object(capsys):
    write_object("wedge/a", turn=Z_UP)
    assert "give --up=+z" in refusal("prepare", "--pairs=pairs", "--out=x.h5")
    with prepared("--pairs=pairs", "--up=+z") as store:
        assert store.has_cameras and not store.has_photo_cameras and not store.problems()
        (batch,) = plain_batches(store, np.arange(2), 2)
    assert_allclose(
        np.degrees(camera.angles_of(batch.rotations.numpy())), [[40, -160], [20, 35]], 1e-5
    )
    assert_allclose(batch.translations, [[0, 0, 2.5], [0, 0, 3]], atol=1e-5)
    assert_allclose(np.ptp(batch.clouds[0], axis=0), np.ptp(CORNERS, axis=0), atol=0.02)
    assert overlaps(batch).min() > 0.9
    assert "1 of 1 sampled objects line up" in capsys.readouterr().out
    with h5py.File("x.h5") as file:
        assert file.attrs["version"] == 1


def test_far_and_steep_cameras_are_zoomed_and_stay_right_when_augmented(capsys):
    write_object("wedge/a", [(10, 90, 2.5), (100, -75, 6), (250, 10, 4)])
    with prepared("--pairs=pairs", "--up=+y", "--size=96") as store:
        assert store.has_photo_cameras
        for batch in training_batches(store, AUGMENTED):
            assert overlaps(batch).min() > 0.85
    assert "differ too much for one lens" in capsys.readouterr().out


def test_without_cameras_pictures_are_framed_as_photographs_are(capsys):
    folder = write_object("wedge/a", [(40, 20, 2.5)])
    (folder / "cameras.json").unlink()
    picture = Image.open(folder / "0.png")
    Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).save(folder / "1.png")
    clutter = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype="u1")
    )
    clutter.paste(picture, mask=picture)
    clutter.save(folder / "2.bmp")
    picture.getchannel("A").save(folder / "2.mask.png")
    Image.new("RGB", picture.size).save(folder / "3.bmp")

    with prepared("--pairs=pairs") as store:
        assert not store.has_cameras and "without cameras" in store.describe()
        assert "3.bmp is left out" in reasons(store) and "add 3.mask.png" in reasons(store)
        (batch,) = plain_batches(store, store.views_of(store.models_in("all")), 8)
        cloud, target = store.clouds(np.array([0]))[0], store.truths(np.array([0]))[0]
        for changed in training_batches(store, AUGMENTED):
            assert_allclose(np.abs(changed.clouds), np.abs([cloud] * 4), atol=1e-6)
    expected = frame(find_object(folder / "0.png").picture)
    assert len(batch.views) == 3
    assert np.abs(batch.cutouts - expected).mean(axis=(1, 2, 3)).max() < 0.003
    assert not {*map(tuple, cloud)} & {*map(tuple, target)}
    assert "leave out the pose net" in capsys.readouterr().out
    with h5py.File("x.h5") as file:
        assert file.attrs["version"] == 2
    ssl_net("inspect", "x.h5", "--out=again")
    assert Path("again/x.sheet.png").exists()


def test_whatever_is_left_out_is_named():
    folder = write_object("wedge/a", [(40, 20, 2.5), (130, 20, 2.5), (220, 20, 2.5), (0, 0, 2.5)])
    edit_cameras(folder, lambda entries: entries.update({"1.png": entries.pop("2.png")}))
    (folder / "3.png").write_bytes(b"not a picture")
    (folder / "notes.docx").touch()
    write_object("wedge/sparse", count=1500)
    (write_object("wedge/no-cloud") / "cloud.npy").rename("pairs/wedge/no-cloud/points.npy")
    shutil.copy(folder / "cloud.npy", "pairs/wedge/stray.npy")
    shutil.copy(folder / "cloud.npy", write_object("wedge/two") / "cloud.npz")
    write_object("wedge/no-pictures", [])
    for name in ("b", "c", "unlisted"):
        write_object(f"wedge/{name}")
    rows = "id,split\na,test\nb,train\nc,val\nsparse,train\ngone,train\n"
    Path("pairs/models.csv").write_text(rows)

    with prepared("--pairs=pairs", "--split_file=pairs/models.csv") as store:
        assert_array_equal(store.view_counts, [1, 2, 2])
        assert_array_equal(store.splits, ["test", "train", "val"])
        found = reasons(store)
    expected = [
        "a kept: 1.png is left out: the cloud does not line up",
        "a kept: 2.png is left out: the camera file has no entry",
        "a kept: 3.png is left out: cannot read",
        "a kept: not used: notes.docx",
        "has 1500 points, and 2048 are needed; give a lower --points",
        "no-cloud skipped: it has no cloud",
        "stray.npy skipped: it is in no <id> folder",
        "two skipped: it has cloud.npy and cloud.npz",
        "no-pictures skipped: it has no pictures",
        "unlisted skipped: it is not in",
        "gone skipped: it is in",
    ]
    assert [line for line in expected if line not in found] == []
    assert len(found.splitlines()) == len(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda e: {
                "R": [e["R"][0], *-np.array(e["R"][1:])],
                "t": e["t"] * np.array([1, -1, -1]),
            },
            "behind its camera",
        ),
        (lambda e: {"K": K * [[0.7], [0.7], [1]]}, "only 0 of 1 sampled objects line up"),
        (lambda e: {"K": K.T}, "is not [[fx"),
        (lambda e: {"R": 2 * np.array(e["R"])}, "not a rotation"),
        (lambda e: {"t": [1, 2]}, '"t" (3)'),
    ],
)
def test_wrong_cameras_are_refused_before_the_work(change, message):
    def change_all(entries):
        for entry in entries.values():
            entry.update({key: np.array(value).tolist() for key, value in change(entry).items()})

    edit_cameras(write_object("wedge/a"), change_all)
    assert message in refusal("prepare", "--pairs=pairs", "--out=x.h5")
    assert not Path("x.h5").exists()
    assert Path("x.sheet.png").exists() == ("line up" in message)


def test_cameras_are_for_all_objects_or_none():
    write_object("wedge/a")
    folder = write_object("wedge/b")
    (folder / "cameras.json").unlink()
    (folder / "cloud.npy").unlink()
    lines = [f"v {x} {y} {z}" for x, y, z in CORNERS]
    lines += [f"f {a} {b} {c}" for a, b, c in ConvexHull(CORNERS).simplices + 1]
    (folder / "cloud.obj").write_text("\n".join(lines))
    assert "1 of 2 objects have no cameras.json" in refusal(
        "prepare", "--pairs=pairs", "--out=x.h5"
    )
    with prepared("--pairs=pairs", "--ignore_cameras") as store:
        assert not store.has_cameras
        assert_allclose(*np.ptp(store.clouds(np.arange(2)), axis=1), atol=0.03)


def test_pairs_without_cameras_train_and_are_scored():
    for name in "abc":
        write_object(f"wedge/{name}", [(40, 20, 2.5)])
    flags = ("--ignore_cameras", "--size=64", "--points=1024")
    ssl_net("prepare", "--pairs=pairs", *flags, "--out=x.h5")
    ssl_net(
        "train", "--data=x.h5", "--run_dir=run", "--preset=quick", "--steps=1", "--batch_size=2"
    )
    ssl_net("evaluate", "--run_dir=run")
    assert not Path("run/phases/pose").exists()
    assert "rotation" not in Path("run/eval/cases.csv").read_text()


def test_a_doubtful_cut_out_is_reported():
    path = write_object("wedge/a") / "0.png"
    picture = Image.open(path)
    left, _, right, _ = picture.getbbox()
    picture.crop((0, 0, (left + right) // 2, 300)).save(path)
    with prepared("--pairs=pairs", "--ignore_cameras") as store:
        assert reasons(store) == "wedge/a kept: 0.png: the frame cuts off the object at the right"


def write_pictures_alone(name):
    (write_object(name) / "cloud.npy").unlink()


def test_pictures_with_no_cloud_are_learned_from_and_never_scored(capsys):
    for name in "abc":
        write_object(f"wedge/{name}")
    for name in ("unlisted", "listed", "held-out"):
        write_pictures_alone(f"wedge/{name}")
    Path("models.csv").write_text("id,split\na,train\nb,val\nc,test\nlisted,train\nheld-out,test\n")
    with prepared("--pairs=pairs", "--split_file=models.csv", "--size=64") as store:
        assert_array_equal(store.ids[store.unlabelled], ["listed", "unlisted"])
        assert_array_equal(store.ids[store.models_in("all")], ["a", "b", "c"])
        assert reasons(store) == "wedge/held-out skipped: it has no cloud, and is for test"
        assert store.has_cameras and not store.has_photo_cameras

    ssl_net("train", "--data=x.h5", "--run_dir=run", "--preset=quick", "--steps=2", "--stage=1")
    ssl_net("train", "--run_dir=run", "--steps=2", "--stage=2")
    ssl_net("train", "--run_dir=run", "--steps=2", "--stage=3")
    assert "learns from the pictures of 2 objects with no cloud" in capsys.readouterr().out
    last = record("self_supervised", Path("run")).phase
    with Store(Path("x.h5")) as store:
        batch = next(training_batches(store, last))
        bare = store.models_of(batch.views[~batch.has_cloud].numpy())
        assert last.projection_weight > 0
        assert set(bare) == set(store.unlabelled)


def test_pictures_alone_are_refused_and_an_older_release_would_refuse_them_too():
    write_pictures_alone("wedge/a")
    assert "wedge/a has pictures alone" in refusal("prepare", "--pairs=pairs", "--out=x.h5")
    write_object("wedge/b")
    ssl_net("prepare", "--pairs=pairs", "--out=x.h5")
    with h5py.File("x.h5") as file:
        assert file.attrs["version"] == 2


def test_other_layouts_are_refused():
    write_object("train/a")
    write_object("test/b")
    assert "--split_file" in refusal("prepare", "--pairs=pairs", "--out=x.h5")
    assert "holds no <category>/<id>/" in refusal("prepare", "--pairs=pairs/test", "--out=x.h5")
