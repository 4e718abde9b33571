"""Reads, writes and locks a run folder as a whole. It imports no TensorFlow."""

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
from ssl_net.models import architecture_from
from ssl_net.runs import migration
from ssl_net.runs.records import read_record

FORMAT_VERSION = 3
_STARTS = "start"
_LAST_RUN = Path(".last_run")
SHIPPED = Path(__file__).resolve().parents[1] / "shipped"


@dataclasses.dataclass(frozen=True)
class Start:
    """Another run's weights, which this one fine-tunes from `stage` on."""

    weights: str  # A description of the weights.
    digest: str
    stage: int

    def checkpoint(self, run_dir: Path) -> Path:
        """Returns where the run keeps its copy of the weights."""
        return run_dir / _STARTS / self.digest


@dataclasses.dataclass(frozen=True)
class RunRecord:
    """Holds what all phases of a run share: the content of `run.json`."""

    preset: str
    architecture: settings.Architecture
    phases: dict[str, int]  # Each phase's stage, in order.
    seed: int
    data: str
    fingerprint: str
    start: Start | None = None
    # The preset as it was when the run began, before any flags. Formats 1 and 2 have none.
    plan: settings.Preset | None = None

    @property
    def is_packed(self) -> bool:
        """Whether it holds weights alone, as the shipped run does: no phases, logs or data."""
        return not self.phases


def named_run(name: str | os.PathLike) -> Path:
    """Returns the folder that a user names. `shipped` is the package's, unless a run here is."""
    is_shipped = str(name) == SHIPPED.name and not Path(name, "run.json").exists()
    return SHIPPED if is_shipped else Path(name).expanduser()


def read_run(run_dir: Path) -> RunRecord | None:
    """Returns the folder's record, or None if it holds no run."""

    def parse(content: dict[str, Any]) -> RunRecord:
        if content["version"] > FORMAT_VERSION:
            raise UserError(f"{run_dir} was written by a later ssl-net; upgrade to read it")
        content = migration.whole_run(content)
        del content["version"]
        content["architecture"] = architecture_from(content["architecture"])
        content["start"] = Start(**content["start"]) if content.get("start") else None
        if plan := content.get("plan"):
            phases = tuple(settings.Phase(**settings.from_record(p)) for p in plan["phases"])
            sizes = architecture_from(plan["architecture"])
            content["plan"] = settings.Preset(plan["name"], sizes, phases)
        return RunRecord(**content)

    return read_record(run_dir / "run.json", parse)


def require_run(run_dir: Path) -> RunRecord:
    """Returns the folder's record, and refuses a folder that holds no run."""
    record = read_run(run_dir)
    if record is None:
        raise UserError(
            f"{run_dir} is not a run folder (it has no run.json); "
            "give the --run_dir that `ssl-net train` was given"
        )
    return record


def write_run(run_dir: Path, record: RunRecord) -> None:
    """Writes `run.json`."""
    write_json(run_dir / "run.json", {"version": FORMAT_VERSION, **dataclasses.asdict(record)})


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
    """Returns where results such as `eval` go by default, which is never in the package."""
    return Path(f"{SHIPPED.name}-{name}") if run_dir.resolve() == SHIPPED else run_dir / name


def set_aside(run_dir: Path, phases: Iterable[str]) -> Path | None:
    """Moves phases, their logs and the evaluations to `replaced/<n>`, and returns that if any."""
    parts = [Path(folder, name) for name in phases for folder in ("phases", "logs")]
    evaluations = [Path(path.name) for path in (run_dir / "eval", *run_dir.glob("eval-*"))]
    parts = [part for part in (*evaluations, *reversed(parts)) if (run_dir / part).exists()]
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
    """Returns the run that was trained last from the working directory."""
    if not _LAST_RUN.is_file():
        raise UserError(
            "no run has been trained from this directory; "
            "give --run_dir, or run `make stage1 stage2 stage3` first"
        )
    return Path(_LAST_RUN.read_text())
