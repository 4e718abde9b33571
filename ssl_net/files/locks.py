"""Keeps two processes from doing the same work, on file systems with locks and without."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

from ssl_net.errors import UserError

# What NFS, Lustre and others answer if they have no locks. 524 is Linux's internal ENOTSUPP.
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, 524}
_LEASE_SECONDS = 30.0


@contextlib.contextmanager
def exclusively(folder: Path, work: str) -> Iterator[Path]:
    """Makes and locks a folder, and yields the lock's file.

    Raises:
        UserError: Another process holds the lock. `work` completes "another process is ...".
    """
    with contextlib.ExitStack() as stack:
        try:
            path = stack.enter_context(holding(folder / ".lock", wait=False))
        except filelock.Timeout as error:
            raise UserError(f"another process is {work}") from error
        yield path


@contextlib.contextmanager
def holding(path: Path, wait: bool = True) -> Iterator[Path]:
    """Holds the lock `path`, and yields the file that stands for it.

    Where the file system has no locks, it holds a lease: a file that its owner keeps renewing.
    So the claim of a killed process expires, even if that ran on another machine.

    Raises:
        filelock.Timeout: Another process holds it, and `wait` is false.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock: contextlib.AbstractContextManager
    try:
        lock = filelock.FileLock(path, fallback_to_soft=False).acquire(blocking=wait)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        path.unlink(missing_ok=True)
        path = path.with_name(f"{path.name}.lease")
        lease = filelock.SoftFileLease(path, lease_duration=_LEASE_SECONDS)
        # Only by watching a lease for its whole duration can one tell that its owner is gone.
        lock = lease.acquire(timeout=-1 if wait else 1.2 * _LEASE_SECONDS)
    with lock:
        yield path
