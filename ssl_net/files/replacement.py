"""Decides, by one rule, what a command may replace or remove.

A command replaces only what it wrote itself, about the same subject, and nobody has changed since.
`--overwrite` lifts that for files. An input, or a folder with other content, is never replaced.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing_all, write_json

# Copying a folder gives its files new times, in any order.
_SECONDS_OF_SLACK = 2


def require_replaceable(
    paths: Iterable[Path],
    is_ours: Callable[[Path], bool],
    what: str,
    overwrite: bool,
    inputs: Iterable[Path] = (),
) -> None:
    """Raises a `UserError` if the rule protects any of the paths.

    Args:
        paths: What the command is about to write.
        is_ours: Tells whether an existing path is the command's own, unchanged output.
        what: Names such an output in the message, as in "prediction of chair.png".
        overwrite: Whether the user gave `--overwrite`.
        inputs: The files that the command reads.
    """
    sources = [path.resolve() for path in inputs]
    for path in filter(os.path.lexists, paths):
        if any(source.is_relative_to(os.path.realpath(path)) for source in sources):
            verb = "holds" if path.is_dir() else "is"
            raise UserError(f"{path} {verb} an input; write to another file")
        if path.is_dir():
            if any(path.iterdir()) and not is_ours(path):
                raise UserError(
                    f"{path} is a folder, and is not an unchanged {what}; "
                    "remove it, or write elsewhere"
                )
        elif not (overwrite or (path.is_file() and is_ours(path))):
            raise UserError(
                f"{path} exists, and is not an unchanged {what}; "
                "give --overwrite, or write elsewhere"
            )


def digest_of(path: Path) -> str:
    """Returns a short hash of a file's content, or of all the names and files in a folder."""
    if path.is_dir():
        parts = [(part.name, digest_of(part)) for part in sorted(path.iterdir())]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def is_no_newer(path: Path, last: Path) -> bool:
    """Returns whether a file without a receipt is unchanged since the last of its set was saved."""
    return path.stat().st_mtime <= last.stat().st_mtime + _SECONDS_OF_SLACK


@dataclasses.dataclass(frozen=True)
class OutputSet:
    """Files or folders that one command writes together, under the rule and with a receipt.

    Attributes:
        paths: The outputs, which have distinct names. The last exists only when all do.
        receipt: A hidden JSON file, which records the subject and the digest of each output.
        subject: What the outputs are about, as in "export of a model". It completes the message
            "... is not an unchanged <subject>". Outputs about another subject are not replaced.
        overwrite: Whether the user gave `--overwrite`.
        inputs: The files that the command reads.
        recognises: Tells whether a path that has no receipt is an output about this subject.
            Version 0.1.0 wrote no receipts.
    """

    paths: Sequence[Path]
    receipt: Path
    subject: str
    overwrite: bool = False
    inputs: Sequence[Path] = ()
    recognises: Callable[[Path], bool] = lambda _: False

    def is_ours(self, path: Path) -> bool:
        """Returns whether `path` is an unchanged output about this subject."""
        try:
            receipt = json.loads(self.receipt.read_bytes())
            subject, digest = receipt["subject"], receipt["digests"][path.name]
        except (OSError, ValueError, KeyError, TypeError):
            return path.exists() and self.recognises(path)
        return subject == self.subject and digest == digest_of(path)

    def check(self) -> None:
        """Raises a `UserError` if the rule protects an output. Call it before any long work."""
        require_replaceable(self.paths, self.is_ours, self.subject, self.overwrite, self.inputs)

    @contextlib.contextmanager
    def writing(self) -> Iterator[dict[Path, Path]]:
        """Yields a scratch path for each output, as `atomic.replacing_all` does."""
        self.check()
        with replacing_all([self.receipt, *self.paths]) as scratch:
            yield scratch
            # A file may have been saved there in the meantime.
            self.check()
            written = filter(Path.exists, (scratch[path] for path in self.paths))
            digests = {path.name: digest_of(path) for path in written}
            write_json(scratch[self.receipt], {"subject": self.subject, "digests": digests})
