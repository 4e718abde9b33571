"""Lets Ctrl-C through during a long call into compiled code, which cannot be stopped."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")

_THREAD_NAME = "ssl-net interruptible"


def call_interruptibly(function: Callable[[], Result]) -> Result:
    """Returns `function()`, computed on another thread so that this one can take a signal.

    After a `KeyboardInterrupt`, the call runs on to its end and its result is dropped.
    """
    pool = ThreadPoolExecutor(1, _THREAD_NAME)
    try:
        future = pool.submit(function)
        # A signal that the system hands to another thread would not end a single long wait.
        while not wait([future], timeout=0.1).done:
            pass
    finally:
        pool.shutdown(wait=False)
    pool.shutdown()
    return future.result()


def exit_without_waiting(status: int) -> None:
    """Exits like `sys.exit`, but at once if an interrupted call is still running."""
    if any(thread.name.startswith(_THREAD_NAME) for thread in threading.enumerate()):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
