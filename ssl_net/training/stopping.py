"""Turns Ctrl-C and SIGTERM into a request that training answers once it has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from ssl_net.errors import Stopped
from ssl_net.training.trainer import Callback, Steps


class StopRequest(Callback):
    """Holds the signal that has come, if any, and ends training at the next chance."""

    signal: int | None = None

    def __bool__(self) -> bool:
        return self.signal is not None

    def limit(self, done: int, count: int) -> int:
        self.raise_if_asked()
        return count

    def after(self, steps: Steps) -> None:
        self.raise_if_asked()

    def raise_if_asked(self) -> None:
        """Raises `Stopped` if a signal has come."""
        if self.signal is not None:
            raise Stopped(self.signal)


@contextlib.contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """Yields a request that records Ctrl-C and SIGTERM during the block, instead of stopping.

    A second Ctrl-C still stops at once. SIGTERM often comes twice, so it never does.
    """
    request = StopRequest()

    def note(number: int, _: object) -> None:
        if request.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        request.signal = number

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
