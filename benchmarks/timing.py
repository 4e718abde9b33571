"""How the ops' benchmarks time a piece of work."""

import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The answer, and the best time of as many runs as fit in two seconds."""
    times: list[float] = []
    while sum(times) < 2 or (len(times) < 2 and times[0] < 5):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return answer, min(times)
