"""Turns Ctrl-C and SIGTERM into a request that training answers once it has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from ssl_net.errors import Stopped


class StopRequest:
    """Which signal has come, if any."""

    signal: int | None = None

    def __bool__(self) -> bool:
        return self.signal is not None

    def error(self) -> Stopped:
        """What ends the command. If the signal went to another worker, it counts as SIGTERM."""
        return Stopped(self.signal or signal.SIGTERM)


@contextlib.contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """A second Ctrl-C still stops at once. SIGTERM often comes twice, so it never does."""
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
