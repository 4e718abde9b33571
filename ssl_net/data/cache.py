"""Keeps rows in memory once they have been read."""

from collections.abc import Callable

import numpy as np

Reader = Callable[[np.ndarray], np.ndarray]


def remembering(read: Reader, shape: tuple[int, ...], dtype: type) -> Reader:
    """Returns a reader of an array's rows that calls `read` only for those that are new.

    The system gives memory only to the rows that get filled. Threads may share the reader: at
    worst, two of them read the same row.
    """
    rows: np.ndarray = np.empty(shape, dtype)
    is_known = np.zeros(shape[0], bool)

    def read_once(numbers: np.ndarray) -> np.ndarray:
        if len(new := numbers[~is_known[numbers]]):
            rows[new] = read(new)
            is_known[new] = True
        return rows.take(numbers, axis=0)

    return read_once
