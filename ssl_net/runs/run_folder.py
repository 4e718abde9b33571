"""A run folder as a whole. `docs/runs.md` gives its layout. Imports no TensorFlow."""

import contextlib
import dataclasses
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ssl_net import settings
from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing, write_json
from ssl_net.files.locks import exclusively
from ssl_net.runs.records import read_record

FORMAT_VERSION = 2
_STARTS = "start"
_LAST_RUN = Path(".last_run")
SHIPPED = Path(__file__).resolve().parents[1] / "shipped"


@dataclasses.dataclass(frozen=True)
class Start:
    """Another run's weights, which this one fine-tunes from `stage` on."""

    weights: str  # Their description.
    digest: str
    stage: int

    def checkpoint(self, run_dir: Path) -> Path:
        """Where the run keeps its copy."""
        return run_dir / _STARTS / self.digest


@dataclasses.dataclass(frozen=True)
class RunRecord:
    """What all phases of a run share: the content of `run.json`."""

    preset: str
    architecture: settings.Architecture
    phases: dict[str, int]  # Each one's stage, in order.
    seed: int
    data: str
    fingerprint: str
    start: Start | None = None

    @property
    def is_packed(self) -> bool:
        """Whether it holds weights alone, as the shipped run does: no phases, logs or data."""
        return not self.phases


def named_run(name: str | os.PathLike) -> Path:
    """The folder that a user names. `shipped` is the package's, unless a run here has that name."""
    is_shipped = str(name) == SHIPPED.name and not Path(name, "run.json").exists()
    return SHIPPED if is_shipped else Path(name).expanduser()


def read_run(run_dir: Path) -> RunRecord | None:
    """The folder's record, or None if it holds no run."""

    def parse(content: dict[str, Any]) -> RunRecord:
        if content["version"] > FORMAT_VERSION:
            raise UserError(f"{run_dir} was written by a later ssl-net; upgrade to read it")
        sizes = settings.Architecture(**settings.from_record(content["architecture"]))
        start = Start(**content["start"]) if content.get("start") else None
        del content["version"]
        return RunRecord(**{**content, "architecture": sizes, "start": start})

    return read_record(run_dir / "run.json", parse)


def require_run(run_dir: Path) -> RunRecord:
    """The folder's record; an error if it holds no run."""
    record = read_run(run_dir)
    if record is None:
        raise UserError(
            f"{run_dir} is not a run folder (it has no run.json); "
            "give the --run_dir that `ssl-net train` was given"
        )
    return record


def write_run(run_dir: Path, record: RunRecord) -> None:
    """Writes `run.json`."""
    sizes = settings.to_record(record.architecture)
    content = {"version": FORMAT_VERSION, **dataclasses.asdict(record), "architecture": sizes}
    write_json(run_dir / "run.json", content)


@contextlib.contextmanager
def locked(run_dir: Path) -> Iterator[None]:
    """Claims a run folder, or an empty or new one, for this process to train in."""
    has_files = any(path.name != _STARTS for path in run_dir.glob("[!.]*"))
    if has_files and read_run(run_dir) is None:
        raise UserError(
            f"{run_dir} holds other files and is not a run folder; give a new --run_dir"
        )
    with exclusively(run_dir, f"training in {run_dir}"):
        yield


def results_folder(run_dir: Path, name: str) -> Path:
    """Where results such as `eval` go by default. The package itself is never written to."""
    return Path(f"{SHIPPED.name}-{name}") if run_dir.resolve() == SHIPPED else run_dir / name


def set_aside(run_dir: Path, phases: Iterable[str]) -> Path | None:
    """Moves phases, their logs and the evaluation to `replaced/<n>`, returned if there were any."""
    parts = [Path(folder, name) for name in phases for folder in ("phases", "logs")]
    parts = [part for part in (Path("eval"), *reversed(parts)) if (run_dir / part).exists()]
    if not parts:
        return None
    candidates = (run_dir / "replaced" / str(number) for number in itertools.count(1))
    aside = next(candidate for candidate in candidates if not candidate.exists())
    for part in parts:
        (aside / part).parent.mkdir(parents=True, exist_ok=True)
        (run_dir / part).rename(aside / part)
    shutil.copy(run_dir / "run.json", aside)
    return aside


def remember_last_run(run_dir: Path) -> None:
    """Notes the run in the working directory, if that can be written to."""
    with contextlib.suppress(OSError), replacing(_LAST_RUN) as scratch:
        scratch.write_text(str(run_dir))


def last_run() -> Path:
    """The run trained last from the working directory."""
    if not _LAST_RUN.is_file():
        raise UserError(
            "no run has been trained from this directory; "
            "give --run_dir, or run `make stage1 stage2 stage3` first"
        )
    return Path(_LAST_RUN.read_text())
