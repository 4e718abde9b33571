"""Trains stages of a run: skips what is done, resumes what is not, and refuses what changed."""

import dataclasses
import textwrap
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.models.paper.objectives import OBJECTIVES
from ssl_net.ops import library
from ssl_net.runs import changes, fine_tuning, run_folder
from ssl_net.runs.chain import Chain
from ssl_net.runs.phase_folder import PhaseFolder, PhaseRecord
from ssl_net.runs.run_folder import RunRecord
from ssl_net.settings import STAGES, Phase, Preset
from ssl_net.training import device
from ssl_net.training.callbacks import train_phase
from ssl_net.training.distributed import Cluster, dismiss, follow, start_workers
from ssl_net.training.forecast import expected_length
from ssl_net.training.worker import Setup

_RESTARTING = ".restarting"


@dataclasses.dataclass(frozen=True)
class Job:
    """What one command is to do to a run. `ssl-net train --help` explains each field."""

    preset: Preset  # Stages before `stages` are taken as the run trained them.
    run_dir: Path  # A run folder, or a new or empty one.
    stages: Sequence[int] = STAGES  # Consecutive.
    seed: int = 0
    init_from: Path | None = None
    restart: bool = False
    extend: bool = False
    precision: str | None = None  # By default, the device's rule decides this and `xla`.
    xla: bool | None = None
    profile: bool = False
    # The other runs of a study. Their phases are adopted too, and none counts as trained last.
    siblings: Sequence[Path] | None = None


def train(job: Job, store: Store, cluster: Cluster) -> None:
    """Brings the job's stages to their end. Every worker calls it, and only the chief writes."""
    for split in ("train", "val"):
        store.models_in(split)
    if any("posed_encoder" in phase.learns for phase in job.preset.phases):
        store.require_one_lens()
    library.load()
    try:
        if not cluster.is_chief:
            return follow(cluster, store)
        if job.init_from:
            run_folder.require_run(job.init_from)
        with run_folder.locked(job.run_dir):
            _Chief(job, store, cluster).run()
        dismiss(cluster)
    except tf.errors.OpError as error:
        if cluster.is_alone:
            raise
        cause = textwrap.shorten(error.message, 300)
        raise UserError(
            f"this or another worker has failed ({type(error).__name__}: {cause}); "
            "start all of them again, and the run goes on from its last save"
        ) from error


class _Chief:
    """Does a job in a locked run folder."""

    def __init__(self, job: Job, store: Store, cluster: Cluster) -> None:
        self._job, self._store = job, store
        self._recorded = run_folder.read_run(job.run_dir)
        self._has_progress = any(job.run_dir.glob("phases/*/phase.json"))
        run = self._wanted_run()
        self._all_phases = [phase for phase in job.preset.phases if phase.name in run.phases]
        self._phases = [phase for phase in self._all_phases if phase.stage in job.stages]
        if not self._phases:
            if run.start and job.stages[-1] < run.start.stage:
                raise UserError(f"{job.run_dir} is fine-tuned from stage {run.start.stage} on")
            raise UserError(f"the preset {run.preset} has no stage {job.stages[0]}; leave it out")

        precision = job.precision or device.choose_precision()
        xla = device.choose_xla(job.xla, cluster, run.architecture)
        self._environment = device.environment(cluster, precision, xla)
        print(f"Run:    {job.run_dir} (preset {run.preset}, seed {run.seed})")
        if run.start:
            print(f"Start:  fine-tuning {run.start.weights}")
        print(f"Data:   {store.describe()}")
        how = f"convolutions in {precision}, XLA {self._environment['xla']}"
        print(f"Device: {self._environment['device']}; {how}", flush=True)
        setup = Setup(run.architecture, run.seed, run.fingerprint, precision, xla)
        self._worker = start_workers(cluster, store, setup)
        self._chain = Chain(job.run_dir, run, self._worker.model)

    def run(self) -> None:
        """Nothing that is saved is moved until every check has passed."""
        job, run = self._job, self._chain.run
        for phase in self._all_phases:
            if previous := self._folder(phase).repair(job.extend):
                _say(phase, f"its latest save is damaged; going back to step {previous.step}")
        if job.init_from and not self._has_progress:
            run_folder.write_run(job.run_dir, run)
        for phase in self._all_phases[: self._all_phases.index(self._phases[0])]:
            record = self._folder(phase).read() or self._adopt(phase)
            if record is None or not record.done:
                raise self._chain.missing(phase.stage)
            self._chain.append(record)

        if job.restart:
            self._restart()
        for phase in self._phases:
            changes.require_same_phase(job.run_dir, phase, any_length=job.extend)
        run_folder.write_run(job.run_dir, run)
        if job.siblings is None:
            run_folder.remember_last_run(job.run_dir)

        has_forecast = False
        for index, phase in enumerate(self._phases):
            record = self._next_record(phase)
            if not (record.done or has_forecast):
                has_forecast = True
                self._forecast(self._phases[index:])
            self._finish(record)
        (job.run_dir / _RESTARTING).unlink(missing_ok=True)

    def _restart(self) -> None:
        """Sets stages aside, unless this very restart was cut short: a scheduler repeats it."""
        run_dir, first = self._job.run_dir, self._job.stages[0]
        note, keys = run_dir / _RESTARTING, " ".join(map(self._chain.key_of, self._phases))
        if note.is_file() and note.read_text() == keys:
            print("Going on with the same restart, which did not finish")
            return
        stages = self._recorded.phases if self._recorded else {}
        if aside := run_folder.set_aside(run_dir, [n for n in stages if stages[n] >= first]):
            print(f"Moved what stage {first} and later ones had made to {aside}")
        note.write_text(keys)

    def _wanted_run(self) -> RunRecord:
        job, recorded = self._job, self._recorded
        run = RunRecord(
            preset=job.preset.name,
            architecture=job.preset.architecture,
            phases={phase.name: phase.stage for phase in job.preset.phases},
            seed=job.seed,
            data=str(self._store.path.absolute()),
            fingerprint=self._store.fingerprint,
        )
        first_stage = recorded.start.stage if recorded and recorded.start else 1
        is_new = not self._has_progress or (job.restart and job.stages[0] <= first_stage)
        source = job.init_from
        if is_new and source and run_folder.require_run(source).fingerprint != run.fingerprint:
            return fine_tuning.started_from(source, job.run_dir, run, job.stages[0])
        if recorded and recorded.start:
            fine_tuning.require_same_model(job.run_dir, recorded, run)
            run = fine_tuning.with_start(run, recorded.start)
        if recorded and not is_new:
            changes.require_same_run(job.run_dir, recorded, run)
        return run

    def _folder(self, phase: Phase) -> PhaseFolder:
        return PhaseFolder(self._job.run_dir, phase.name)

    def _next_record(self, phase: Phase) -> PhaseRecord:
        """Where the phase stands, once it is adopted or extended if it is to be."""
        key = self._chain.key_of(phase)
        record = self._folder(phase).read() or self._adopt(phase)
        if record is None:
            return PhaseRecord(phase, key, self._environment)
        self._chain.require_current(record)
        if record.phase != phase:
            record = changes.extended(record, phase, self._worker.trainer(phase).steps, key)
            if aside := changes.set_aside_dependents(self._job.run_dir, phase, self._all_phases):
                print(f"Moved what was built on {phase.name} to {aside}")
            self._folder(phase).write(record)
        return record

    def _forecast(self, phases: Sequence[Phase]) -> None:
        records = {phase: self._folder(phase).read() for phase in phases}
        steps_done = {phase: record.step if record else 0 for phase, record in records.items()}
        if length := expected_length(self._worker, steps_done):
            print(f"Length: {length}", flush=True)

    def _finish(self, record: PhaseRecord) -> None:
        phase, state = record.phase, "already done" if record.done else "done"
        if not record.done:
            if not (record.step or self._chain.records or self._chain.run.start):
                self._worker.model.load_pretrained()
            record = dataclasses.replace(record, environment=self._environment)
            record = train_phase(self._worker, self._folder(phase), record, self._job.profile)
        self._chain.append(record)
        criterion = OBJECTIVES[phase.objective].criterion
        best = f"{criterion} {record.best_validation[criterion]:.4g}"
        _say(phase, f"{state}; best validation {best} at step {record.best_step} of {record.step}")

    def _adopt(self, phase: Phase) -> PhaseRecord | None:
        """Copies the phase from another run if it is finished there under the same key."""
        init_from = self._job.init_from
        for other in filter(None, [init_from, *(self._job.siblings or ())]):
            source = PhaseFolder(other, phase.name)
            record = source.read()
            if record and record.done and record.key == self._chain.key_of(phase):
                # So that a damaged checkpoint is not copied.
                source.load_best(record, self._chain.model)
                self._folder(phase).adopt(source, record)
                _say(phase, f"adopted from {other}")
                return record
        if init_from and not self._chain.run.start:
            _say(phase, f"{init_from} has no finished match to adopt")
        return None


def _say(phase: Phase, news: str) -> None:
    print(f"stage {phase.stage} {phase.name}: {news}", flush=True)
