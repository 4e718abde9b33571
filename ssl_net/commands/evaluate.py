"""Score a run by the paper's protocol: CD, EMD, F-score and pose error.

  ssl-net evaluate [--run_dir=DIR] [--data=x.h5] [--split=test] [--out=DIR]

With no flags: the run trained last from this directory, on the test split of its own data.
"""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.settings import STAGES

if TYPE_CHECKING:
    from ssl_net.data.store import Store
    from ssl_net.runs.chain import Chain


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, default_split="test")
    define_scoring(values, default_out="<run_dir>/eval")


def define_scoring(values: flags.FlagValues, default_out: str) -> None:
    """Adds --out, --stage, --seed and --batch_size."""
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    flags.DEFINE_string(
        "out", None, f"For the results. (default: {default_out})", flag_values=values
    )
    number("stage", None, "Score the weights after it. (default: the last finished)", 1, STAGES[-1])
    number("seed", 0, "Of the draw of 1024 predicted points.")
    number("batch_size", 32, "It changes only speed and memory.", lower_bound=1)


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, values.stage) as (chain, store):
        out = Path(values.out).expanduser() if values.out else chain.run_dir / "eval"
        score_and_print(values, chain, store, values.split, out)
    print(f"TensorBoard: {chain.run_dir / 'logs'} (make tensorboard, or ssl-net tensorboard)")


def score_and_print(
    values: flags.FlagValues, chain: "Chain", store: "Store", split: str, out: Path
) -> None:
    """Evaluates into `out`, and says what is there."""
    from ssl_net.evaluation.evaluate import evaluate

    print(evaluate(chain, store, split, out, values.seed, values.batch_size))
    print(f"\nTable:       {out / 'table.txt'} (with metrics.json and cases.csv)")
    print(f"Picture:     {out / 'results.png'}")
