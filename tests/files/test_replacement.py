"""What a command may replace, and sets of files that are written whole or not at all."""

import errno
import itertools
import os

import pytest

from ssl_net.errors import UserError
from ssl_net.files import atomic
from ssl_net.files.replacement import OutputSet


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def write(folder, text, names=("a.txt", "b.txt"), subject="test result", **options):
    outputs = OutputSet([folder / name for name in names], folder / ".receipt", subject, **options)
    with outputs.writing() as scratch:
        for path in outputs.paths:
            atomic.write_text(scratch[path] if path.suffix else scratch[path] / "inner", text)


def test_only_unchanged_outputs_about_the_same_subject_are_replaced(tmp_path):
    write(tmp_path, "first")
    write(tmp_path, "second")
    with pytest.raises(UserError, match="not an unchanged other result"):
        write(tmp_path, "third", subject="other result")
    (tmp_path / "b.txt").write_text("edited")
    with pytest.raises(UserError, match=r"b\.txt exists"):
        write(tmp_path, "third")
    assert [contents(tmp_path)[name] for name in ("a.txt", "b.txt")] == ["second", "edited"]
    write(tmp_path, "third", overwrite=True)
    assert (tmp_path / "b.txt").read_text() == "third"
    assert set(contents(tmp_path)) == {".receipt", "a.txt", "b.txt"}


def test_overwrite_spares_inputs_and_folders_with_other_content(tmp_path):
    write(tmp_path, "first", ["a.txt", "model"])
    write(tmp_path, "second", ["a.txt", "model"])
    (tmp_path / "model" / "notes").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="is a folder"):
        write(tmp_path, "third", ["a.txt", "model"], overwrite=True)
    with pytest.raises(UserError, match="is an input"):
        write(tmp_path, "third", ["a.txt"], overwrite=True, inputs=[tmp_path / "a.txt"])
    assert contents(tmp_path) == before
    assert before["model/inner"] == "second"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failure_at_any_rename_leaves_the_earlier_set(tmp_path, monkeypatch, error):
    write(tmp_path, "old")
    before, rename = contents(tmp_path), os.replace
    # Three files are written, three moved out and three moved in.
    for failing in range(9):
        calls = itertools.count()

        def replace(source, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise error
            rename(source, target)
            shown = [path.read_text() for path in tmp_path.glob("*.txt")]
            assert len(set(shown)) <= 1
            assert len(shown) == 2 or not (tmp_path / "b.txt").exists()

        monkeypatch.setattr(os, "replace", replace)
        with pytest.raises(type(error)):
            write(tmp_path, "new")
        assert contents(tmp_path) == before


def test_a_name_at_the_length_limit_can_be_written(tmp_path):
    name = "x" * 251 + ".txt"
    write(tmp_path, "text", [name])
    assert (tmp_path / name).read_text() == "text"
