"""A file for HDF5 to write through, since HDF5 crashes the process after a write has failed."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")


class PatientFile(io.FileIO):
    """Hides a full disk or Ctrl-C from the code that writes to it, until `finish` raises it."""

    _failure: BaseException | None = None

    def write(self, content: Any) -> int:
        try:
            rest = memoryview(content)
            while rest:
                rest = rest[super().write(rest) :]
        except (OSError, KeyboardInterrupt) as failure:
            self._failure = self._failure or failure
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as failure:
            self._failure = self._failure or failure
            return 0

    def while_sound(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yields the items, until a write has failed."""
        for item in items:
            if self._failure:
                return
            yield item

    def finish(self) -> None:
        """Raises the hidden failure, if any, or else waits until everything is on the disk."""
        if self._failure:
            raise self._failure
        os.fsync(self.fileno())
