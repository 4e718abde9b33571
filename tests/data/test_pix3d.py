import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.spatial import KDTree
from support import published

from ssl_net.data.batches import plain_batches
from ssl_net.data.sources.pix3d import pix3d_source
from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.files.pictures import decode_pngs

EXPERIMENTS = Path(__file__).resolve().parents[2] / "experiments"
CHAIR = published.Model("chair", "A")


def evaluate(monkeypatch, *flags):
    monkeypatch.syspath_prepend(EXPERIMENTS)
    monkeypatch.setitem(sys.modules, "_environment", sys)  # It might start another Python.
    monkeypatch.setattr(sys, "argv", ["eval_pix3d.py", *flags, "--out=out"])
    runpy.run_path(str(EXPERIMENTS / "eval_pix3d.py"), run_name="__main__")
    return json.loads(Path("out/metrics.json").read_text())


def record(name, orientation=1, turn=0, mask_size=(400, 300), **fields):
    """A blue photograph of an object that is red on the left and green on the right."""
    picture, mask = Image.new("RGB", (400, 300), "blue"), Image.new("L", (400, 300))
    picture.paste("red", (100, 100, 200, 200))
    picture.paste("lime", (200, 100, 300, 200))
    mask.paste(255, (100, 100, 300, 200))
    mask.paste(0, (100, 100, 140, 140))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.rotate(turn, expand=True).save(f"pix3d/{name}.jpg", exif=exif, quality=95)
    mask.resize(mask_size).save(f"pix3d/{name}.png")
    flags = dict.fromkeys(("truncated", "occluded", "slightly_occluded"), False)
    files = {"img": f"{name}.jpg", "mask": f"{name}.png", "model": "model/chair/A/model.obj"}
    place = {"img_size": [400, 300], "bbox": [100, 100, 300, 200], "rot_mat": np.eye(3).tolist()}
    return {"category": "chair", **flags, **files, **place, **fields}


@pytest.fixture(autouse=True)
def _mesh(_own_directory):
    front, up, side = CHAIR.mesh.vertices.T
    text = published.obj_text(3 * np.column_stack([side, up, -front]), CHAIR.mesh.faces)
    (CHAIR.folder("pix3d/model") / "model.obj").write_text(text)


def write_records(*records):
    Path("pix3d/pix3d.json").write_text(json.dumps(records))


def test_the_networks_see_the_protocols_picture_and_are_scored_in_our_frame(trained, monkeypatch):
    flagged = [
        record(flag, **{flag: True}) for flag in ("truncated", "occluded", "slightly_occluded")
    ]
    write_records(record("a"), *flagged, record("b", category="bed"), record("c", img="lost.jpg"))
    metrics = evaluate(monkeypatch, "--pix3d=.", "--categories=chair", f"--run_dir={trained}")
    assert metrics["counts"] == {"chair": {"models": 1, "views": 1}}
    assert metrics["pose"] is None
    assert "lost.jpg" in Path("out/pix3d.problems.csv").read_text()

    with Store(Path("out/pix3d.h5")) as store:
        (batch,) = plain_batches(store, np.array([0]), 1)
        assert KDTree(CHAIR.points(50_000)).query(store.truths(np.array([0]))[0])[0].max() < 0.015
    picture = batch.pictures[0].numpy()
    rows, columns = np.nonzero(picture.max(axis=2))
    assert (columns.min(), columns.max() + 1, rows.min(), rows.max() + 1) == (17, 110, 41, 87)
    assert picture[[45, 70, 70], [22, 40, 90]].round().tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_faulty_exif_data_and_masks_of_another_size_give_the_same_picture():
    odd = [
        {"orientation": 3},
        {"orientation": 6},
        {"orientation": 6, "turn": 90},
        {"mask_size": (800, 600)},
    ]
    write_records(
        record("a"),
        *(record(str(n), **fault) for n, fault in enumerate(odd)),
        record("b", mask_size=(300, 400)),
    )
    draft = pix3d_source(Path("pix3d"), ["chair"], 0).recipes[0].make()
    clean, *others = decode_pngs(draft.views.pngs, 137).astype(float)
    assert len(others) == len(odd)
    assert np.abs(others - clean).mean(axis=(1, 2, 3)).max() < 0.5
    assert "other proportions" in draft.remarks[0]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"category": "bed"}, "has no chair; give --categories from bed"),
        ({"occluded": True}, "truncated or occluded"),
        ({"occluded": "false"}, "not true or false"),
        ({"bbox": None}, "record 1 is not as Pix3D publishes it"),
    ],
)
def test_records_that_give_nothing_to_score_are_refused(fields, words):
    write_records(record("a", **fields))
    with pytest.raises(UserError, match=words):
        pix3d_source(Path("pix3d"), ["chair"], 0)


def test_one_of_three_real_records_passes_the_protocol(shared_data, trained, monkeypatch):
    flags = (f"--pix3d={shared_data / 'photos'}", "--categories=bed", f"--run_dir={trained}")
    metrics = evaluate(monkeypatch, *flags)
    assert metrics["counts"] == {"bed": {"models": 1, "views": 1}}
    assert 2 < metrics["floor"]["mean"]["cd"] < 5
