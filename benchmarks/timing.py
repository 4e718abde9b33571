"""Times a piece of work for the ops' benchmarks."""

import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any], seconds: float = 2) -> tuple[Any, float]:
    """Returns the answer, and the best time of as many runs as fit in `seconds`."""
    times: list[float] = []
    while sum(times) < seconds or not times or (len(times) < 2 and times[0] < 5):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return answer, min(times)
