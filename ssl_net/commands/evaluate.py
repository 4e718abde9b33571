"""Score a run, or another method's clouds, by the paper's protocol: CD, EMD, F-score and pose.

  ssl-net evaluate [--run_dir=DIR] [--data=x.h5] [--split=test] [--out=DIR]
  ssl-net evaluate --predictions=DIR --data=x.h5 [--up=+y --front=+x] [--out=DIR]
  ssl-net evaluate --thresholds=0.01,0.02 [--metrics=all] [--points=N] [--noicp]

With no flags: the run trained last from this directory, on the test split of its own data.
On ShapeNet's test split and by the paper's protocol, the scores stand beside its Tables 2 and 3.
Another split, protocol or data set gets a folder of its own, such as <run_dir>/eval-val-noicp.
"""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.commands import protocol_flags, trained_run
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import results_folder
from ssl_net.settings import STAGES

if TYPE_CHECKING:
    from ssl_net.evaluation.methods import CloudSource
    from ssl_net.evaluation.protocol import Protocol

_ONLY_FOR_PREDICTIONS, _ONLY_FOR_RUNS = ("up", "front", "check_frame"), ("run_dir", "stage")


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, default_split="test")
    define_scoring(values, default_out="<run_dir>/eval, or <predictions>-eval")
    unit = "as shares of the longest side"
    protocol_flags.define(values, metrics="cd,emd,fscore", points="1024", unit=unit)
    text = functools.partial(flags.DEFINE_string, flag_values=values)
    text("predictions", None, "A folder of <category>/<id>/<view>.npy, with views from 00.")
    text("up", None, "The predictions' upward axis, such as +z. (default: +y)")
    text("front", None, "The axis that they face. (default: +x)")
    unchecked = "--nocheck_frame scores predictions that seem to have other axes."
    flags.DEFINE_bool("check_frame", True, unchecked, flag_values=values)


def define_scoring(values: flags.FlagValues, default_out: str) -> None:
    """Adds --out, --overwrite, --stage, --seed and --batch_size."""
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    flags.DEFINE_string(
        "out", None, f"The folder for the results. (default: {default_out})", flag_values=values
    )
    text = "Replace files that are not unchanged results of the same data, split and protocol."
    flags.DEFINE_bool("overwrite", False, text, flag_values=values)
    number("stage", None, "Score the weights after it. (default: the last finished)", 1, STAGES[-1])
    number("seed", 0, "The seed of the draw of predicted points.")
    number("batch_size", 32, "It changes only speed and memory.", lower_bound=1)


def run(values: flags.FlagValues) -> None:
    has_predictions = values.predictions is not None
    for name in _ONLY_FOR_RUNS if has_predictions else _ONLY_FOR_PREDICTIONS:
        if values[name].present:
            goes = "does not go" if has_predictions else "goes"
            raise UserError(f"--{name} {goes} with --predictions")
    # A mistyped flag is refused before anything is loaded.
    protocol_flags.chosen_metrics(values, default=())
    if has_predictions:
        _score_predictions(values)
    else:
        _score_run(values)


def _score_run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, values.stage) as (chain, store):
        from ssl_net.evaluation.methods import TrainedModel
        from ssl_net.evaluation.result_files import folder_name

        protocol = protocol_flags.chosen_protocol(values)
        is_other = not chain.run.is_packed and store.fingerprint != chain.run.fingerprint
        name = folder_name(values.split, protocol, store.path if is_other else None)
        out = Path(values.out).expanduser() if values.out else results_folder(chain.run_dir, name)
        score_and_print(values, TrainedModel(chain, store), values.split, out, protocol)
    if not chain.run.is_packed:
        print(f"TensorBoard: {chain.run_dir / 'logs'} (make tensorboard, or ssl-net tensorboard)")


def _score_predictions(values: flags.FlagValues) -> None:
    from ssl_net.data.store import Store
    from ssl_net.geometry.frames import Axes

    folder = Path(values.predictions).expanduser()
    if not (values.predictions and folder.is_dir()):
        raise UserError(f"there is no folder of predictions at {values.predictions}")
    if not values.data:
        raise UserError("give --data, the data set that the predictions are for")
    axes = Axes().overridden(values.up, values.front)
    with Store(Path(values.data).expanduser()) as store:
        start_tensorflow()
        from ssl_net.evaluation.frame_check import require_same_frame
        from ssl_net.evaluation.result_files import folder_name
        from ssl_net.evaluation.saved_clouds import SavedClouds

        protocol = protocol_flags.chosen_protocol(values)
        beside = f"{folder.resolve()}-{folder_name(values.split, protocol)}"
        out = Path(values.out or beside).expanduser()
        method = SavedClouds(folder, store, values.split, axes, protocol.points)
        if values.check_frame:
            require_same_frame(method, values.split)
        score_and_print(values, method, values.split, out, protocol)


def score_and_print(
    values: flags.FlagValues,
    method: "CloudSource",
    split: str,
    out: Path,
    protocol: "Protocol | None" = None,
) -> None:
    """Evaluates into `out`, by default by the paper's protocol, and prints the tables and paths."""
    from ssl_net.evaluation.evaluator import evaluate
    from ssl_net.evaluation.protocol import PAPER

    settings = (values.seed, values.batch_size, protocol or PAPER, values.overwrite)
    print(evaluate(method, split, out, *settings))
    print(f"\nTables:      {out / 'table.txt'} (also .md and .tex; metrics.json, cases.csv)")
    print(f"Picture:     {out / 'results.png'}")
    print(f"Report:      {out / 'report.html'}")
