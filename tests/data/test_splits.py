import collections
from pathlib import Path

import pytest

from ssl_net.data.sources.split_file import read_split_file
from ssl_net.data.splits import Splits
from ssl_net.errors import UserError

SPLITS = {("chair", "007"): "train", ("chair", "é b"): "val", ("table", "007"): "test"}
CLEAN = "category,id,split\nchair,007,train\nchair,é b,val\ntable,007,test\n"


def read(text, encoding="utf-8"):
    Path("models.csv").write_bytes(text.encode(encoding))
    return Splits(read_split_file(Path("models.csv"))).assign(SPLITS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My models,,\n\n" + CLEAN.replace("split", "Split").replace("train", "Train") + ",,\n",
    ],
)
def test_a_split_file_reads_as_spreadsheets_save_it(text):
    assert read(text) == SPLITS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("test", "tset"), "line 4"),
        (CLEAN + "chair,007,test\n", "already in another split"),
        (CLEAN.replace("split", "set"), "header row"),
    ],
)
def test_an_unclear_split_file_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        read(text)


def test_another_encoding_is_refused():
    with pytest.raises(UserError, match="UTF-8"):
        read(CLEAN, "cp1252")


def test_validation_models_come_from_the_training_side():
    splits = read(CLEAN.replace("val", "train"))
    assert sorted(splits.values()) == ["test", "train", "val"]
    assert splits["table", "007"] == "test"


def test_without_a_file_new_models_move_no_old_ones():
    names = [("chair", str(number)) for number in range(1000)]
    before, after = Splits({}).assign(names[:500]), Splits({}).assign(names)
    assert before.items() <= after.items()
    counts = collections.Counter(after.values())
    assert dict(counts) == pytest.approx({"train": 720, "val": 80, "test": 200}, abs=35)
