import gzip
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import SUPPORT, ssl_net

from ssl_net.data.batches import plain_batches
from ssl_net.data.store import FORMAT_VERSION, Model, Store, Views, write_store
from ssl_net.errors import UserError
from ssl_net.geometry.silhouettes import iou, project_silhouettes


def synthetic_models(count):
    for number in range(count):
        views = number % 3 + 1
        pngs = [bytes([number % 256, view, 0]) * 1000 for view in range(views)]
        poses = np.full((views, 3, 3), number), np.ones((views, 3))
        cloud = np.full((2048, 3), number)
        yield Model(
            "c", str(number), "train", cloud, cloud[:1024], Views(pngs, *poses, [1] * views)
        )


def test_the_store_holds_any_number_of_views_a_model():
    write_store(Path("x.h5"), synthetic_models(4), "meshes")
    with Store(Path("x.h5")) as store:
        views = np.array([6, 0, 4])
        assert store.names_of(views) == [("c", "3", 0), ("c", "0", 0), ("c", "2", 1)]
        assert store.pngs(views)[2] == bytes([2, 1, 0]) * 1000
        assert_array_equal(store.poses(views)[0][:, 0, 0], [3, 0, 2])
        assert_array_equal(store.clouds(store.models_of(views))[:, 0, 0], [3, 0, 2])


def test_the_store_is_never_held_in_memory():
    tracemalloc.start()
    write_store(Path("x.h5"), synthetic_models(600), "meshes")
    with Store(Path("x.h5")) as store:
        store.clouds(np.array([0, 299]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path("x.h5").stat().st_size / 10


def test_a_store_from_a_later_version_is_refused(data):
    with h5py.File(shutil.copy(data, "x.h5"), "r+") as file:
        file.attrs["version"] = FORMAT_VERSION + 1
    with pytest.raises(UserError, match="later ssl-net"):
        Store(Path("x.h5"))


def models_in(store):
    for row in np.arange(len(store.ids))[:, None]:
        views = store.views_of(row)
        cameras = (*store.poses(views), np.full(len(views), 137 * 35 / 32))
        names = (column[row[0]] for column in (store.categories, store.ids, store.splits))
        clouds = store.clouds(row)[0], store.truths(row)[0]
        yield Model(*names, *clouds, Views(store.pngs(views), *cameras))


@pytest.mark.parametrize(
    ("name", "fingerprint", "on_white", "reported"),
    [
        ("first-release", "1fbbb7c7f2f51c3f", False, []),
        ("with-problems", "0ac88cbe2d9defb1", True, ["skipped", "unused"]),
    ],
)
def test_a_store_that_an_earlier_version_wrote_opens_whole(name, fingerprint, on_white, reported):
    packed = SUPPORT / "stores" / f"{name}.h5.gz"
    Path("old.h5").write_bytes(gzip.decompress(packed.read_bytes()))
    with Store(Path("old.h5")) as store:
        assert (store.fingerprint, store.on_white) == (fingerprint, on_white)
        assert sorted(problem.outcome for problem in store.problems()) == reported
        (batch,) = plain_batches(store, store.views_of(store.models_in("all")), 32)
        write_store(Path("copy.h5"), models_in(store), store.source)
    scenes = map(np.asarray, (batch.clouds, batch.rotations, batch.translations))
    assert iou(project_silhouettes(*scenes), batch.silhouettes).mean() > 0.7
    with Store(Path("copy.h5")) as copy:
        assert copy.fingerprint == fingerprint, "every byte was read, and is hashed as it was"
    ssl_net("inspect", "old.h5")
