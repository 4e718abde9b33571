"""Looks through a user's folders."""

import collections
import os
from collections.abc import Iterator
from pathlib import Path

from ssl_net.errors import UserError

MOST_DEPTH, MOST_ENTRIES = 7, 2_000_000
_LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "@eaDir")


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Yields each folder with the sorted names of its folders and files, as `os.walk` would.

    It follows links, but not in circles, and leaves out what is hidden or a system's litter.
    """
    entries = 0
    waiting: list[tuple[Path, tuple[tuple[int, int], ...]]] = [(top, ())]
    while waiting:
        folder, above = waiting.pop()
        listing = next(os.walk(folder), None)
        if listing is None:
            continue
        status = folder.stat()
        if (identity := (status.st_dev, status.st_ino)) in above:
            continue
        folders, files = (sorted(filter(_is_meant, names)) for names in listing[1:])
        entries += len(folders) + len(files)
        if entries > MOST_ENTRIES:
            raise UserError(f"{top} holds over {MOST_ENTRIES:,} files; name the data's own folder")
        yield folder, folders, files
        if len(above) < MOST_DEPTH:
            waiting += [(folder / name, (*above, identity)) for name in reversed(folders)]


def _is_meant(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER


def as_name(file_name: str) -> str:
    """Returns a file name that can be stored and printed, escaping bytes that are not UTF-8."""
    return os.fsencode(file_name).decode(errors="backslashreplace")


def describe_contents(top: Path) -> str:
    """Describes a folder's first files, for an error that says they are not what was looked for."""
    counts: collections.Counter[str] = collections.Counter()
    example = None
    for folder, _, files in walk(top):
        counts.update(Path(name).suffix.lower() or "without a suffix" for name in files)
        example = example or (files and (folder / files[0]).relative_to(top))
        if counts.total() > 10_000:
            break
    if not counts:
        return "no files"
    kinds = ", ".join(f"{count} {suffix}" for suffix, count in counts.most_common(5))
    advice = "; unpack any archive first" if counts.keys() & {".zip", ".tgz", ".tar", ".gz"} else ""
    return as_name(f"these files: {kinds} (such as {example}){advice}")
