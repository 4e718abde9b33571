"""Which files `inspect` may replace or remove."""

from pathlib import Path

import numpy as np
import pytest
from support import contents, refusal, ssl_net

from ssl_net.commands import inspect
from ssl_net.data.store import GENERATED, Model, Problem, Views, write_store

PROBLEMS = [Problem("chair", "b", "skipped", "no surface")]
LIST, SHEET = Path("s.problems.csv"), Path("s.sheet.png")


@pytest.fixture
def write(store):
    """Writes s.h5, with one model."""
    first = np.array([0])
    views = Views(store.pngs(first), *store.poses(first), store.focal_lengths(first))

    def write(problems=(), name="a"):
        model = Model("chair", name, "test", store.clouds(first)[0], store.truths(first)[0], views)
        write_store(Path("s.h5"), [model], GENERATED, problems=problems)

    return write


def test_a_users_list_is_neither_removed_nor_replaced(write, capsys):
    write()
    LIST.write_text("mine")
    ssl_net("inspect", "s.h5")
    ssl_net("inspect", "s.h5", "--overwrite")
    write(PROBLEMS)
    assert "s.problems.csv exists" in refusal("inspect", "s.h5")
    inspect.show(Path("s.h5"), Path())
    assert "s.problems.csv exists" in capsys.readouterr().out
    assert LIST.read_text() == "mine"
    ssl_net("inspect", "s.h5", "--overwrite")
    assert "no surface" in LIST.read_text()


def test_a_users_picture_is_not_replaced(write):
    write()
    SHEET.write_text("mine")
    assert "s.sheet.png exists" in refusal("inspect", "s.h5")
    assert SHEET.read_text() == "mine"


@pytest.mark.parametrize("has_receipt", [True, False])
def test_its_own_list_goes_with_the_problems(write, has_receipt):
    write(PROBLEMS)
    ssl_net("inspect", "s.h5")
    before = SHEET.read_bytes()
    if not has_receipt:
        Path(".s.sheet.json").unlink()
    write(name="other")
    ssl_net("inspect", "s.h5")
    assert not LIST.exists()
    assert SHEET.read_bytes() != before


def test_a_name_cannot_lead_out_of_the_folder_of_pictures(write):
    write(name="../../../../outside")
    assert "a folder cannot have" in refusal("inspect", "s.h5", "--pictures=pictures")
    assert list(contents(".")) == ["s.h5"]
