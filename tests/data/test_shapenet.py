import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial import KDTree
from support import TINY_SCHEDULE, cut_in_half, prepared, problems_of, published, refusal, ssl_net
from support.published import CHAIR, TABLE, Model

from ssl_net.data.sources.axes_check import judge_frames, try_frames
from ssl_net.data.sources.shapenet import choy, renderings_source
from ssl_net.data.sources.shapenet.views import read_r2n2
from ssl_net.data.workers import Workers
from ssl_net.errors import UserError
from ssl_net.geometry.frames import ALL_AXES

FIRST_TEST_CHAIR = "cbc47018135fc1b1462977c6d3c24550"
# The second id is in both categories, on another side of the split in each.
MODELS = [
    Model(CHAIR, "cbc47018135fc1b1462977c6d3c2454f"),
    Model(CHAIR, FIRST_TEST_CHAIR),
    Model(TABLE, "1a2b3c4d5e6f1a2b3c4d5e6f1a2b"),
    Model(TABLE, FIRST_TEST_CHAIR),
]
FLAGS = ("--renderings=views", "--shapes=shapes")


@pytest.fixture
def download():
    published.write_renderings("views", MODELS)
    published.write_lmnet("shapes", MODELS)


def assert_is_of(store, models):
    """The clouds lie on the meshes and cover them, and the cameras are the ones written."""
    assert list(store.ids) == [model.id for model in models]
    for row, model in enumerate(models):
        surface = model.points(50_000)
        for cloud in (store.clouds(np.array([row]))[0], store.truths(np.array([row]))[0]):
            assert KDTree(surface).query(cloud)[0].max() < 0.015
            assert KDTree(cloud).query(surface)[0].max() < 0.1
        rotations, translations = store.poses(store.views_of(np.array([row])))
        written = [published.camera_matrix(*camera) for camera in model.cameras]
        assert_allclose(np.dstack([rotations, translations]), written, atol=1e-6)


@pytest.mark.parametrize(
    ("write", "title"),
    [
        (published.write_lmnet, "3D-LMNet's clouds"),
        (published.write_core_v1, "ShapeNetCore v1"),
        (published.write_core_v2, "ShapeNetCore v2"),
        (published.write_occupancy, "Occupancy Networks' clouds"),
    ],
)
def test_each_form_of_shapes_is_recognised_and_brought_into_our_frame(write, title, capsys):
    published.write_renderings("my ShapeNet/ShapeNetRendering", MODELS, line_end="\r\n")
    published.write_renderings("my ShapeNet/__MACOSX/ShapeNetRendering", [Model(CHAIR, "0")])
    Path("my ShapeNet/ShapeNetRendering", CHAIR, ".DS_Store").touch()
    write("形状/unpacked", MODELS)
    with prepared("--renderings=my ShapeNet", "--shapes=形状") as store:
        assert title in capsys.readouterr().out
        assert_is_of(store, MODELS)
        assert list(store.categories) == ["chair", "chair", "table", "table"]
        assert list(store.splits == "test") == [False, True, False, False]
        assert sorted(store.splits) == ["test", "train", "train", "val"]
        assert store.problems() == []
        assert store.is_shapenet
        assert "not comparable" not in store.describe()
        original = MODELS[0].folder("my ShapeNet/ShapeNetRendering", "rendering") / "02.png"
        assert_array_equal(store.pictures(np.array([2]))[0], Image.open(original))


def test_real_meshes_line_up_and_a_turned_one_does_not(shared_data):
    paths = sorted((shared_data / "open-shapes" / "chair").iterdir())[::30]
    models = [Model(CHAIR, f"a{n}", trimesh.load_mesh(path)) for n, path in enumerate(paths)]
    published.write_renderings("views", models)
    published.write_core_v2("shapes", models)
    turned = models[0].folder("shapes", "models") / "model_normalized.obj"
    turned.write_text(published.obj_text(models[0].mesh.vertices, models[0].mesh.faces))
    with prepared(*FLAGS) as store:
        assert problems_of(store).keys() == {"a0"}


def test_3d_lmnets_1024_points_are_the_truth_where_they_exist(download):
    (MODELS[2].folder("shapes") / "pointcloud_1024.npy").unlink()
    with prepared(*FLAGS) as store:
        truth, cloud = store.truths(np.array([1]))[0], store.clouds(np.array([1]))[0]
        assert "truth is chosen from the 2048" in problems_of(store)[MODELS[2].id]
    for found, written in ((truth, MODELS[1].points(1024)), (cloud, MODELS[1].points(2048))):
        written -= (written.min(axis=0) + written.max(axis=0)) / 2
        assert KDTree(found).query(written)[0].max() < 1e-6


def test_views_on_white_get_silhouettes_and_their_results_are_marked(trained, capsys):
    published.write_occupancy("ShapeNet", MODELS)
    with prepared("--renderings=ShapeNet") as store:
        assert_is_of(store, MODELS)
        found = store.pictures(np.arange(4))
    true = np.stack([MODELS[0].picture(camera) for camera in MODELS[0].cameras])[..., 3] > 127
    assert (true & (found[..., 3] > 0)).sum() / (true | (found[..., 3] > 0)).sum() > 0.9
    assert not found[found[..., 3] == 0].any()

    ssl_net("evaluate", f"--run_dir={trained}", "--data=x.h5", "--out=eval")
    assert "not comparable with Table 2" in Path("eval/table.txt").read_text()
    assert json.loads(Path("eval/metrics.json").read_text())["views_on_white"] is True
    assert "shapenet on white" in Path("eval/cases.csv").read_text()


def test_shapenet_trains_the_paper_preset_unless_told_otherwise(download, data, monkeypatch):
    ssl_net("prepare", "--renderings=.", "--out=shapenet.h5")
    calls = []
    monkeypatch.setattr(
        "ssl_net.training.stages.train",
        lambda job, *_: calls.append((job.preset.name, job.run_dir.name)),
    )
    for flags in (
        ["--data=shapenet.h5"],
        ["--data=shapenet.h5", "--preset=quick"],
        [f"--data={data}"],
    ):
        ssl_net("train", *flags, *TINY_SCHEDULE)
    assert calls == [
        ("paper", "shapenet-paper"),
        ("quick", "shapenet-quick"),
        ("small", "tiny-small"),
    ]


def test_shapenetcore_alone_is_rendered_in_our_frame_and_marked():
    published.write_core_v2("core", MODELS)
    with prepared("--meshes=core", "--views=1") as store:
        assert (
            KDTree(MODELS[0].points(50_000)).query(store.clouds(np.array([0]))[0])[0].max() < 0.015
        )
        assert list(store.splits == "test") == [False, True, False, False]
        assert "not comparable with Table 2" in store.describe()


def test_a_source_in_another_frame_is_stopped_and_the_named_axes_mend_it(download):
    for model in MODELS:
        for count in (1024, 2048):
            np.save(model.folder("shapes") / f"pointcloud_{count}.npy", model.points(count))
    assert "fit better with --up=+y --front=+x" in refusal("prepare", *FLAGS, "--out=x.h5")
    assert not Path("x.h5").exists()
    assert (np.array(Image.open("x.sheet.png"))[..., :3] == (0xE8, 0x26, 0x1C)).all(axis=2).any()
    with prepared(*FLAGS, "--up=y", "--front=+X") as store:
        assert_is_of(store, MODELS)


def verdicts(turns):
    with Workers() as workers:
        for turn in turns:
            source, axes = renderings_source(Path("views"), Path("shapes"), None, turn, 0)
            yield judge_frames(try_frames(source.recipes, axes, workers), axes)


def test_from_any_wrong_axes_the_right_ones_are_named(download):
    for axes, (is_right, finding) in zip(ALL_AXES, verdicts(ALL_AXES), strict=True):
        assert is_right == (axes == ("-x", "+z"))
        assert is_right or "fit better with --up=-x --front=+z (4 line up)" in finding


def test_frames_that_symmetric_shapes_cannot_tell_apart_are_reported():
    models = [Model(TABLE, str(n), trimesh.creation.cone(1, 2 + n, 4)) for n in range(3)]
    published.write_renderings("views", models)
    published.write_core_v1("shapes", models)
    ((is_right, finding),) = verdicts([(None, None)])
    assert is_right
    assert finding.count("--up=") == 4
    assert "cannot tell" in finding


def test_a_source_at_another_scale_is_stopped(download):
    for path in Path("shapes").rglob("*.npy"):
        np.save(path, 1.3 * np.load(path))
    ((is_right, finding),) = verdicts([(None, None)])
    assert not is_right
    assert "another scale" in finding


def test_broken_unpaired_and_misaligned_models_are_listed_with_their_reasons(download, capsys):
    reasons = {
        "0-no-shape": "has no pointcloud_2048.npy",
        "0-no-views": "has no views",
        "0-cut-picture": "01.png is cut off",
        "0-lost-picture": "02.png",
        "0-cut-cloud": "pointcloud_2048.npy is cut off",
        "0-pickled": "pointcloud_2048.npy is cut off or does not hold",
        "0-nan": "not finite",
        "0-large": "does not line up",
        "f-large": "does not line up",
    }
    odd = {name: Model(CHAIR, name) for name in reasons}
    published.write_renderings("views", odd.values())
    published.write_lmnet("shapes", odd.values())
    clouds = {name: model.folder("shapes") / "pointcloud_2048.npy" for name, model in odd.items()}
    shutil.rmtree(odd["0-no-shape"].folder("shapes"))
    shutil.rmtree(odd["0-no-views"].folder("views"))
    cut_in_half(odd["0-cut-picture"].folder("views", "rendering") / "01.png")
    (odd["0-lost-picture"].folder("views", "rendering") / "02.png").unlink()
    cut_in_half(clouds["0-cut-cloud"])
    np.save(clouds["0-pickled"], np.load(clouds["0-pickled"]).astype(object))
    for name, factor in (("0-nan", np.nan), ("0-large", 1.1), ("f-large", 1.1)):
        np.save(clouds[name], factor * np.load(clouds[name]))

    with prepared(*FLAGS) as store:
        found, splits = problems_of(store), dict(zip(store.ids, store.splits, strict=True))
        assert len(store.models_in("all")) == 5
    assert found.keys() == reasons.keys()
    assert all(reasons[name] in found[name] for name in reasons), found
    assert (splits["0-large"], splits["f-large"]) == ("unused", "test")
    assert len(Path("x.problems.csv").read_text().splitlines()) == 1 + len(reasons)

    capsys.readouterr()
    ssl_net("inspect", "x.h5", "--out", "again")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["category", "train", "val", "test", "unused", "views"] in lines
    assert ["all", "2", "1", "2", "1", "24"] in lines
    assert Path("again/x.sheet.png").read_bytes() == Path("x.sheet.png").read_bytes()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--renderings=views", "pointcloud_2048.npy.*found 3D-R2N2's renderings of 4.*--shapes"),
        ("--renderings=shapes --shapes=views", "<id>/rendering.*found 3D-LMNet's clouds of 4"),
        ("--renderings=downloads", "found these files: 1 .tgz.*unpack"),
        ("--renderings=views --shapes=others", "no model has both"),
        ("--renderings=views --shapes=shapes --up=+z", "along one axis"),
        ("--renderings=views --shapes=shapes --up=top", "take \\+x, -x"),
        ("--renderings=views --views=3", "--views goes with --meshes"),
    ],
)
def test_with_nothing_usable_the_message_says_what_was_sought_and_found(download, flags, words):
    published.write_lmnet("others", [Model("02691156", "a")])
    Path("downloads").mkdir()
    Path("downloads/ShapeNetRendering.tgz").touch()
    with pytest.raises(SystemExit, match=words):
        ssl_net("prepare", *flags.split(), "--out=x.h5")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text.replace(".", ","), "line 1.*not five numbers"),
        (lambda text: text.replace(" 0 ", " 15 "), "not an upright camera"),
        (lambda text: text.partition("\n")[2], "more pictures than"),
        (lambda text: "", "1 to 1000 lines"),
    ],
)
def test_metadata_that_would_give_wrong_cameras_is_refused(download, change, words):
    path = MODELS[0].folder("views", "rendering") / "rendering_metadata.txt"
    path.write_text(change(path.read_text()))
    with pytest.raises(UserError, match=words):
        read_r2n2(path.parent)


def test_a_view_that_an_optimiser_made_a_palette_picture_reads_the_same(download):
    folder = MODELS[0].folder("views", "rendering")
    small = Image.open(folder / "00.png").quantize(64)
    small.save(folder / "00.png")
    assert_array_equal(read_r2n2(folder).pictures[0], small.convert("RGBA"))
    small.resize((224, 224)).save(folder / "00.png")
    with pytest.raises(UserError, match="not 137 x 137"):
        read_r2n2(folder)


def test_any_part_of_the_download_splits_as_the_whole_does():
    rng = np.random.default_rng(0)
    keys = [(CHAIR, rng.bytes(16).hex()[: rng.integers(28, 33)]) for _ in range(2000)]
    whole = choy.splits_of(keys, None)[0].assign(map(choy.named, keys))
    part = choy.splits_of(keys[:300], None)[0].assign(map(choy.named, keys[:300]))
    assert part.items() <= whole.items()
    assert all((split == "test") == (i >= FIRST_TEST_CHAIR) for (_, i), split in whole.items())
    assert 50 < list(whole.values()).count("val") < 110


@pytest.mark.parametrize("present", [("train", "val"), ("val", "train"), ("train",), ("val",)])
def test_either_of_3d_lmnets_lists_is_a_split_file(present):
    ids = {"train": ["f1", "f2", "not downloaded"], "val": ["a1"]}
    for side in present:
        content = {CHAIR: [f"{CHAIR}/{model_id}" for model_id in ids[side]]}
        Path(f"{side}_models.json").write_text("\ufeff" + json.dumps(content))
    keys = [(CHAIR, model_id) for model_id in ("a1", "f1", "f2")]
    splits, unlisted = choy.splits_of(keys, Path(f"{present[0]}_models.json"))
    assert splits.given == {
        ("chair", "a1"): "test",
        ("chair", "f1"): "train",
        ("chair", "f2"): "train",
    }
    assert not unlisted


def test_a_csv_file_picks_models_even_if_a_spreadsheet_dropped_the_synsets_zero():
    Path("some.csv").write_text("category,id,split\n3001627,a,test\ntable,b,train\n")
    splits, unlisted = choy.splits_of([(CHAIR, "a"), (TABLE, "b"), (TABLE, "c")], Path("some.csv"))
    assert splits.given == {("chair", "a"): "test", ("table", "b"): "train"}
    assert unlisted == {("table", "c")}
