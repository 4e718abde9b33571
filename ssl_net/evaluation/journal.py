"""Saves the scores of an unfinished evaluation, so that the same command can resume it."""

import contextlib
import time
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.evaluation import protocol
from ssl_net.files.arrays import read_arrays
from ssl_net.files.atomic import replacing

SECONDS_BETWEEN_SAVES = 30
_PREFIX = ".unfinished-"


class Journal:
    """Holds the metrics of the cases scored so far. `key` hashes all that they depend on."""

    def __init__(self, folder: Path, key: str) -> None:
        self._path = folder / f"{_PREFIX}{key}.npz"
        self._batches: list[dict[str, np.ndarray]] = []
        self._saved_at = time.perf_counter()
        # Without the journal, the cases are just scored again.
        with contextlib.suppress(OSError, UserError):
            self._batches.append(read_arrays(self._path))

    @property
    def done(self) -> int:
        """Returns how many cases it holds."""
        return sum(len(batch["cd"]) for batch in self._batches)

    def columns(self) -> dict[str, np.ndarray]:
        """Returns each metric's column (N,)."""
        return protocol.join(self._batches)

    def add(self, batch: dict[str, np.ndarray]) -> None:
        """Appends the next cases' metrics (B,), and saves if the last save is 30 seconds old."""
        self._batches.append(batch)
        if time.perf_counter() - self._saved_at > SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        """Writes all the metrics so far to the journal's file."""
        if self._batches:
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **self.columns())
        self._saved_at = time.perf_counter()

    def remove(self) -> None:
        """Deletes the file, and those that abandoned evaluations left in the same folder."""
        for path in self._path.parent.glob(f"{_PREFIX}*.npz"):
            path.unlink()
