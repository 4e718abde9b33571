"""Trains and scores the methods of studies, in one folder, so that nothing is done twice."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from lib.retrieval import BASELINES
from ssl_net import models
from ssl_net.data.store import Store
from ssl_net.evaluation import report
from ssl_net.evaluation.evaluator import evaluate, evaluation_key
from ssl_net.evaluation.methods import CloudSource, TrainedModel
from ssl_net.evaluation.scoring import Scores
from ssl_net.models.importing import imported, is_import_name
from ssl_net.runs.chain import load_trained
from ssl_net.runs.code_changes import OtherCodeError
from ssl_net.runs.plans import fitted
from ssl_net.runs.records import read_record
from ssl_net.runs.run_folder import require_run
from ssl_net.settings import STAGES, Preset
from ssl_net.training.distributed import Cluster
from ssl_net.training.stages import Job, train

_DRAW_SEED = 0


@dataclasses.dataclass(frozen=True)
class Study:
    """Keeps runs in `seed-<n>/<name>`, and what learns nothing in `untrained/<name>`.

    A name is that of a retrieval baseline, of one of the preset's variants, of another preset, or
    of the user's own variant or preset as "module:name".
    """

    folder: Path
    store: Store
    preset: Preset
    schedule: float  # The share of each phase's length that is trained.
    seeds: Sequence[int]
    split: str
    init_from: Path | None = None  # A run on the same data, whose phases may be reused.

    def train(self, names: Sequence[str], cluster: Cluster) -> None:
        """Trains the named methods to the end, apart from those that learn nothing."""
        presets = {name: self._preset_of(name) for name in names if name not in BASELINES}
        for seed in self.seeds:
            for name, preset in presets.items():
                home = self._home(name, seed)
                siblings = [other for other in sorted(home.parent.glob("*")) if other != home]
                siblings += [self.init_from] if self.init_from else []
                job = Job(preset, home, seed=seed, siblings=siblings)
                try:
                    train(job, self.store, cluster)
                except OtherCodeError as error:
                    print(f"{error.finding}, so its stage is trained anew")
                    anew = dataclasses.replace(job, stages=STAGES[error.stage - 1 :], restart=True)
                    train(anew, self.store, cluster)

    def label_of(self, name: str) -> str:
        """Returns a method's name in tables and figures."""
        if name in BASELINES:
            return BASELINES[name].label
        return name if _is_preset(name) else models.find_variant(self.preset, name).label

    def method(self, name: str, seed: int) -> CloudSource:
        """Returns the source of a method's clouds, once the method is trained."""
        if name in BASELINES:
            return BASELINES[name](self.store)
        run_dir = self._home(name, seed)
        return TrainedModel(load_trained(run_dir, require_run(run_dir)), self.store)

    def scores(self, name: str, seed: int) -> Scores:
        """Scores every view of the split, unless the same weights have been scored."""
        method, out = self.method(name, seed), self._home(name, seed) / f"eval-{self.split}"
        key = read_record(out / "metrics.json", lambda metrics: metrics.get("key"))
        is_current = key == evaluation_key(method, self.split, _DRAW_SEED)
        cases = self.store.names_of(method.views_in(self.split))
        if is_current and (scores := report.read_cases(out / "cases.csv", cases)):
            return scores
        print(f"Scoring {out.parent}", flush=True)
        evaluate(method, self.split, out, _DRAW_SEED)
        scores = report.read_cases(out / "cases.csv", cases)
        assert scores is not None
        return scores

    def _preset_of(self, name: str) -> Preset:
        if _is_preset(name):
            preset = models.find_preset(name).shortened(self.schedule)
        elif name == models.UNCHANGED and not self.store.has_cameras:
            preset = self.preset.shortened(self.schedule)
        else:
            preset = models.variant_of(self.preset.shortened(self.schedule), name)
        return fitted(preset, self.store)

    def _home(self, name: str, seed: int) -> Path:
        group = "untrained" if name in BASELINES else f"seed-{seed}"
        return self.folder / group / name.replace(":", ".")


def _is_preset(name: str) -> bool:
    if is_import_name(name) and "+" not in name:
        return isinstance(imported(name, "method"), Preset)
    return name.partition("+")[0] in models.PRESETS or "+" in name
