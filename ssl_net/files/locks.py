"""Keeps two processes from working in one folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from ssl_net.errors import UserError


@contextlib.contextmanager
def exclusively(folder: Path, work: str) -> Iterator[Path]:
    """Makes the folder and yields its lock file, or says that another process is at that `work`."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ".lock"
    try:
        lock = filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout as error:
        raise UserError(f"another process is {work}") from error
    with lock:
        yield path
