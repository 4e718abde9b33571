"""Writes a file, or a set of files, whole or not at all."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which becomes `path` if the block ends without an error."""
    scratch = _scratch_in(path.parent)
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_all(paths: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Yields a scratch path for each path, and swaps them all in if the block ends without error.

    A scratch path has the name of its target, and may be written as a file or as a folder. One
    that is left unwritten removes its target. After any error, every target is as it was.

    The old files leave in reverse order and then the new ones arrive in order. So even a kill
    never mixes old with new, and the last path exists only while the set is whole.
    """
    stages = {parent: _scratch_in(parent) for parent in {path.parent for path in paths}}
    new = {path: stages[path.parent] / "new" / path.name for path in paths}
    old = {path: stages[path.parent] / "old" / path.name for path in paths}
    try:
        for stage in stages.values():
            (stage / "new").mkdir(parents=True)
            (stage / "old").mkdir()
        yield dict(new)
        # Some file systems report a full disk only when the data is flushed.
        for scratch in filter(Path.is_file, new.values()):
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        moves = [(path, old[path]) for path in reversed(new) if os.path.lexists(path)]
        _move_all(moves + [(new[path], path) for path in new if new[path].exists()])
        for stage in stages.values():
            shutil.rmtree(stage / "old", ignore_errors=True)
    finally:
        for stage in stages.values():
            shutil.rmtree(stage / "new", ignore_errors=True)
            # Old files that could not be moved back stay in the scratch folder.
            for folder in (stage / "old", stage):
                with contextlib.suppress(OSError):
                    folder.rmdir()


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Renames each source to its target, and undoes the renames if one fails."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                os.replace(target, source)
        raise


def _scratch_in(folder: Path) -> Path:
    """Returns an unused hidden path. Its name is short, since the target's may be at the limit."""
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{secrets.token_hex(8)}.partial"


def write_text(path: Path, text: str) -> None:
    """Replaces `path` with UTF-8 text."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    """Replaces `path` with indented JSON, which a power cut cannot leave empty."""
    with replacing(path) as scratch, scratch.open("w") as file:
        file.write(json.dumps(content, indent=2, allow_nan=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
