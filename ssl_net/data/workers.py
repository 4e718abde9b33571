"""Runs a process for each core, so that a file that crashes or hangs its parser harms no other.

Each process is served by one thread of the parent, so a crash is blamed on the right file.
"""

import contextlib
import errno
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import Any, Self, TypeVar

from ssl_net.errors import UserError
from ssl_net.machine import core_count

MOST_SECONDS = 900
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Unusable(Exception):
    """A call failed because of the files that it read. The message says how."""


class Workers:
    """Keeps a thread and a process for each core.

    `map` runs a function on the threads, and from there `call` runs work in the thread's process.
    """

    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen] = {}
        self._starting, self._closed = threading.Lock(), False
        self._threads = ThreadPool(core_count())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.terminate()
        with self._starting:
            self._closed = True
            for process in list(self._processes.values()):
                process.kill()
        self._threads.join()
        for process in self._processes.values():
            _end(process)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Runs the function on each item, and yields the results as they come, in any order."""
        return self._threads.imap_unordered(function, items)

    def call(self, function: Callable[[], Result]) -> Result:
        """Runs a function, which must pickle, in this thread's process.

        Raises:
            Unusable: It failed, took too long, or crashed twice. Once may not be its own fault.
        """
        for _ in range(2):
            process: Any = self._process()
            began = time.monotonic()
            try:
                _send(process.stdin, (function, MOST_SECONDS))
                result = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                _end(self._processes.pop(threading.get_ident()))
                if time.monotonic() - began >= MOST_SECONDS:
                    raise Unusable(f"it took over the limit of {MOST_SECONDS} seconds") from None
            else:
                if isinstance(result, Exception):
                    raise result
                return result
        raise Unusable("reading it crashed or ran out of memory; copy or export it again")

    def _process(self) -> subprocess.Popen:
        if process := self._processes.get(threading.get_ident()):
            return process
        # The cores are all taken, so NumPy must not start threads of its own.
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with self._starting:
            if self._closed:
                raise UserError("the work was stopped")
            started: Any = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **settings},
                process_group=0,  # Ctrl-C is for the parent to report.
            )
            self._processes[threading.get_ident()] = started
        if not started.stdout.read(1):
            raise UserError("a worker process did not start; is there enough memory?")
        return started


def _send(pipe: Any, content: object) -> None:
    pickle.dump(content, pipe)
    pipe.flush()


def _end(process: subprocess.Popen) -> None:
    with contextlib.suppress(BrokenPipeError), process:
        pass
    process.wait()


def _serve() -> None:
    """Answers the parent's calls in a worker process.

    The worker ends with the parent, however that ends, since the pipes then close.
    """
    warnings.filterwarnings("ignore", module=r"PIL\.")  # Pillow warns even when it reads well.
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # What a library prints must not get into the replies.
    requests = os.fdopen(0, "rb")
    with contextlib.suppress(BrokenPipeError, EOFError):
        os.write(replies.fileno(), b"\n")
        while True:
            function, seconds = pickle.load(requests)
            # This watchdog ends even a call that is stuck in C, and it exists on every system.
            faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
            result = _outcome(function)
            faulthandler.cancel_dump_traceback_later()
            _send(replies, result)
    os._exit(0)  # A normal exit would complain of the reply that nobody is left to read.


def _outcome(function: Callable[[], object]) -> object:
    try:
        return function()
    except OSError as error:
        return error if error.errno in FULL_DISK else Unusable(str(error))
    except UserError as error:
        return Unusable(str(error))
    except Exception as error:  # One odd model must not end hours of work.
        return Unusable(f"{type(error).__name__}: {error}")
