"""A damaged data set is refused, whether it holds checksums or only a fingerprint."""

import gzip
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import SUPPORT

from ssl_net.data import checksums
from ssl_net.data.store import Store, accept_edits
from ssl_net.errors import UserError

PATH = Path("x.h5")
COLUMNS = (
    *(f"models/{name}" for name in ("category", "id", "split", "view_count", "cloud", "truth")),
    *(f"views/{name}" for name in ("rotation", "translation", "focal_length", "png_span")),
    "png",
)


@pytest.fixture(autouse=True)
def released(monkeypatch):
    """Unpacks a data set that version 0.1.0 wrote, and gives the test an empty cache."""
    monkeypatch.setenv("SSL_NET_CACHE", "cache")
    PATH.write_bytes(gzip.decompress((SUPPORT / "stores" / "with-problems.h5.gz").read_bytes()))


def read_all():
    with Store(PATH) as store:
        models, views = np.arange(len(store.ids)), np.arange(store.view_counts.sum())
        arrays = store.clouds(models), store.truths(models), store.pictures(views)
        return store.ids, store.splits, *arrays, *store.poses(views), store.focal_lengths(views)


def flip_a_bit(name):
    with h5py.File(PATH, "r+") as file:
        values = file[name][:]
        if values.dtype == object:
            values.flat[-1] = bytes([values.flat[-1][0] ^ 1]) + values.flat[-1][1:]
        else:
            values.reshape(-1).view(np.uint8)[-values.itemsize] ^= 1
        file[name][:] = values


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("state", ["released", "released and checked before", "with checksums"])
def test_one_flipped_bit_in_any_column_is_refused(state, name):
    if state == "with checksums":
        accept_edits(PATH)
    if state != "released":
        read_all()
    flip_a_bit(name)
    with pytest.raises(UserError, match="damaged"):
        read_all()


def test_a_changed_source_or_problem_is_refused():
    accept_edits(PATH)
    shutil.copy(PATH, "intact.h5")
    flip_a_bit("problems")
    with pytest.raises(UserError, match="damaged"):
        Store(PATH)
    with h5py.File("intact.h5", "r+") as file:
        file.attrs["on_white"] = False
    with pytest.raises(UserError, match="damaged"):
        Store(Path("intact.h5"))


def test_a_released_file_is_read_through_once_and_never_changed(monkeypatch):
    before, expected = PATH.read_bytes(), read_all()
    monkeypatch.delattr(checksums, "hash_file")
    for found, values in zip(read_all(), expected, strict=True):
        assert_array_equal(found, values)
    assert PATH.read_bytes() == before


def test_a_damaged_or_unwritable_cache_costs_only_time():
    expected = read_all()[2]
    (cached,) = Path("cache").iterdir()
    content = cached.read_bytes()
    for damaged in (b"", content[:900], content[:190] + bytes(20) + content[210:]):
        cached.write_bytes(damaged)
        assert_array_equal(read_all()[2], expected)
    shutil.rmtree("cache")
    Path("cache").write_text("no folder can be made here")
    assert_array_equal(read_all()[2], expected)


def test_a_file_that_was_compressed_afterwards_reads_the_same():
    expected = read_all()[2]
    with h5py.File(PATH, "r+") as file:
        del file["models/cloud"]
        file.create_dataset("models/cloud", data=expected, chunks=(1, 2048, 3), compression="gzip")
    assert_array_equal(read_all()[2], expected)


def test_edits_that_are_accepted_get_a_new_fingerprint_and_need_no_cache():
    def fingerprint():
        accept_edits(PATH)
        with Store(PATH) as store:
            return store.fingerprint

    assert fingerprint() == "0ac88cbe2d9defb1"
    flip_a_bit("models/truth")
    assert fingerprint() != "0ac88cbe2d9defb1"
    read_all()
    assert not Path("cache").exists()
