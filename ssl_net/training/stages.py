"""Trains stages of a run: skips what is done, resumes what is not, and refuses what changed."""

import dataclasses
import textwrap
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.models import find_objective
from ssl_net.models.importing import is_import_name
from ssl_net.ops import library
from ssl_net.runs import changes, code_changes, fine_tuning, run_folder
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
    """Says what one command is to do to a run. `ssl-net train --help` explains each field."""

    preset: Preset  # Stages before `stages` are taken as the run trained them.
    run_dir: Path  # A run folder, or a new or empty one.
    stages: Sequence[int] = STAGES  # They must be consecutive.
    seed: int = 0
    init_from: Path | None = None
    restart: bool = False
    extend: bool = False
    same_code: bool = False
    plan: Preset | None = None  # The preset before any flags changed it.
    precision: str | None = None  # By default, the device's rule decides this and `xla`.
    xla: bool | None = None
    profile: bool = False
    # The other runs of a study. Their phases are reused too, and none counts as trained last.
    siblings: Sequence[Path] | None = None


def train(job: Job, store: Store, cluster: Cluster) -> None:
    """Brings the job's stages to their end. Every worker calls it, and only the chief writes."""
    for split in ("train", "val"):
        store.models_in(split)
    for phase in job.preset.phases:
        _require_possible(phase, store)
    own = [phase.stage for phase in job.preset.phases]
    if min(own) < job.stages[0] < max(own) and not set(own) & set(job.stages):
        # `make stage1 stage2 stage3` must get through a preset that has no silhouette branch.
        return print(f"stage {job.stages[0]}: {job.preset.name} has nothing to train in it")
    library.load()
    try:
        if not cluster.is_chief:
            return follow(cluster, store)
        if job.init_from:
            run_folder.require_run(job.init_from)
        with run_folder.locked(job.run_dir):
            _Stages(job, store, cluster).run()
        dismiss(cluster)
    except tf.errors.OpError as error:
        if cluster.is_alone:
            raise
        cause = textwrap.shorten(error.message, 300)
        raise UserError(
            f"this or another worker has failed ({type(error).__name__}: {cause}); "
            "start all of them again, and the run goes on from its last save"
        ) from error


def _require_possible(phase: Phase, store: Store) -> None:
    """Refuses a phase whose objective needs what the data lacks, or lacks what is set."""
    objective = find_objective(phase.objective)
    if objective.needs_cameras and not store.has_cameras:
        raise _lacks_cameras(phase, store)
    if objective.needs_one_lens:
        store.require_one_lens()
    for name in objective.ignores:
        if getattr(phase, name):
            raise UserError(f"{phase.name} has no term that uses {name}, so that must be 0")


def _lacks_cameras(phase: Phase, store: Store) -> UserError:
    return UserError(
        f"{phase.name} learns from cameras, and {store.path} has none; prepare the data with "
        "cameras, or use small, or small+chamfer_only+<your variant> with a loss that needs none"
    )


class _Stages:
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
        networks = self._worker.model.variables_of()
        for phase in self._phases:
            if unknown := [name for name in phase.networks if name not in networks]:
                raise UserError(
                    f"{phase.name} names the network {unknown[0]!r}, and the model has only "
                    f"{', '.join(networks)}"
                )

    def run(self) -> None:
        """Trains the job's phases. Nothing that is saved is moved until every check has passed."""
        job, run = self._job, self._chain.run
        for phase in self._all_phases:
            if previous := self._folder(phase).repair(job.extend):
                _say(phase, f"its latest save is damaged; going back to step {previous.step}")
        if job.init_from and not self._has_progress:
            run_folder.write_run(job.run_dir, run)
        for phase in self._all_phases[: self._all_phases.index(self._phases[0])]:
            record = self._folder(phase).read() or self._reuse(phase)
            if record is None or not record.done:
                raise self._chain.missing(phase.stage)
            self._chain.append(self._checked(record))

        # A mistake in a late phase's objective must not show only after hours of earlier ones.
        for phase in self._phases:
            if job.restart or self._folder(phase).read() is None:
                trial = code_changes.code_of(self._chain.model, phase).trial
                if trial[code_changes.USE_OF_CAMERAS] and not self._store.has_cameras:
                    raise _lacks_cameras(phase, self._store)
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
        model, note = self._chain.model, run_dir / _RESTARTING
        keys = repr(
            [
                (self._chain.key_of(p), sorted(code_changes.digests_of(model, p).items()))
                for p in self._phases
            ]
        )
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
            plan=job.plan or job.preset,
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
        """Returns where the phase stands, once it is reused or extended if it is to be."""
        key = self._chain.key_of(phase)
        record = self._folder(phase).read() or self._reuse(phase)
        if record is None:
            code = code_changes.code_of(self._chain.model, phase)
            return PhaseRecord(phase, key, self._environment, code=code)
        record = self._checked(record)
        if record.phase == phase:
            return record
        # It is not written yet, so that an extension which saves nothing changes nothing.
        return changes.extended(record, phase, self._worker.trainer(phase).steps, key)

    def _checked(self, record: PhaseRecord) -> PhaseRecord:
        """Refuses a saved phase that is stale, or whose code now computes something else."""
        phase, model = record.phase, self._chain.model
        self._chain.require_current(record)
        if record.code is None:
            _say(phase, "an earlier release recorded no code, so today's is taken to be the same")
            record = dataclasses.replace(record, encoder_source=self._chain.encoder_source())
        elif change := code_changes.change_since(record.code, model, phase):
            if change.differing and not self._job.same_code:
                raise code_changes.OtherCodeError(self._job.run_dir, phase, change)
            if not self._job.same_code:
                _say(
                    phase,
                    f"{change.edited} changed, and gives the same results on a trial batch; "
                    "--restart trains anew, and --same_code ends this notice",
                )
                return record
        else:
            return record
        record = dataclasses.replace(record, code=code_changes.code_of(model, phase))
        # An earlier release must see the new format's number before it meets the new record.
        run_folder.write_run(self._job.run_dir, self._chain.run)
        self._folder(phase).write(record)
        return record

    def _set_aside_dependents(self, phase: Phase) -> None:
        if aside := changes.set_aside_dependents(self._job.run_dir, phase, self._all_phases):
            print(f"Moved what was built on {phase.name} to {aside}")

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

            def on_save() -> None:
                if record.extended_at:
                    self._set_aside_dependents(phase)

            folder = self._folder(phase)
            record = train_phase(self._worker, folder, record, self._job.profile, on_save)
        self._chain.append(record)
        criterion = find_objective(phase.objective).criterion
        best = f"{criterion} {record.best_validation[criterion]:.4g}"
        _say(phase, f"{state}; best validation {best} at step {record.best_step} of {record.step}")
        if is_import_name(phase.objective):
            _say(phase, ", ".join(f"{name} {v:.4g}" for name, v in record.best_validation.items()))

    def _reuse(self, phase: Phase) -> PhaseRecord | None:
        """Copies the phase from another run that has finished it with the same key and code."""
        init_from = self._job.init_from
        for other in filter(None, [init_from, *(self._job.siblings or ())]):
            source = PhaseFolder(other, phase.name)
            record = source.read()
            if not (record and record.done and record.phase == phase):
                continue
            if not self._chain.is_current(record):
                continue
            if edited := self._edited_since(record):
                _say(phase, f"not reused from {other}, since {edited} changed")
                continue
            # This keeps a damaged checkpoint from being copied.
            source.load_best(record, self._chain.model)
            self._folder(phase).copy_from(source, record)
            _say(phase, f"reused from {other}")
            return record
        if init_from and not self._chain.run.start:
            _say(phase, f"{init_from} has no finished match to reuse")
        return None

    def _edited_since(self, record: PhaseRecord) -> str | None:
        """Names the edits that keep another run's phase from being reused.

        A trial batch can miss an edit's effect, so it vouches only for another release's code.
        """
        change = record.code and code_changes.change_since(
            record.code, self._chain.model, record.phase
        )
        is_upgrade = record.environment.get("ssl-net") != self._environment["ssl-net"]
        return change.edited if change and (change.differing or not is_upgrade) else None


def _say(phase: Phase, news: str) -> None:
    print(f"stage {phase.stage} {phase.name}: {news}", flush=True)
