"""Trains and scores the methods of studies, in one folder, so that nothing is done twice."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from lib.retrieval import BASELINES
from ssl_net.data.store import Store
from ssl_net.evaluation import report
from ssl_net.evaluation.evaluator import evaluate, evaluation_key
from ssl_net.evaluation.methods import Method, TrainedModel
from ssl_net.evaluation.scoring import Scores
from ssl_net.runs.chain import load_trained
from ssl_net.runs.records import read_record
from ssl_net.runs.run_folder import require_run
from ssl_net.settings import Preset
from ssl_net.training.distributed import Cluster
from ssl_net.training.stages import Job, train
from ssl_net.variants import VARIANTS, shortened, variant_of

_DRAW_SEED = 0


@dataclasses.dataclass(frozen=True)
class Workshop:
    """Keeps runs in `seed-<n>/<variant>`, and what learns nothing in `untrained/<name>`."""

    folder: Path
    store: Store
    preset: Preset
    schedule: float  # The share of each phase's length that is trained.
    seeds: Sequence[int]
    split: str
    init_from: Path | None = None  # A run on the same data, whose phases may be adopted.

    def train(self, names: Sequence[str], cluster: Cluster) -> None:
        """Finishes the runs of those methods that are trained."""
        preset = shortened(self.preset, self.schedule)
        variants = {name: variant_of(preset, name) for name in names if name in VARIANTS}
        for seed in self.seeds:
            for name, variant in variants.items():
                siblings = [self._home(other, seed) for other in VARIANTS if other != name]
                siblings += [self.init_from] if self.init_from else []
                job = Job(variant, self._home(name, seed), seed=seed)
                train(dataclasses.replace(job, siblings=siblings), self.store, cluster)

    def method(self, name: str, seed: int) -> Method:
        """Once it is trained."""
        if name in BASELINES:
            return BASELINES[name](self.store)
        run_dir = self._home(name, seed)
        return TrainedModel(load_trained(run_dir, require_run(run_dir)), self.store)

    def scores(self, name: str, seed: int) -> Scores:
        """Of every view of the split. An evaluation of the same weights is not repeated."""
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

    def _home(self, name: str, seed: int) -> Path:
        return self.folder / ("untrained" if name in BASELINES else f"seed-{seed}") / name


def label_of(name: str) -> str:
    """A method's name in tables and figures."""
    return BASELINES[name].label if name in BASELINES else VARIANTS[name].label
