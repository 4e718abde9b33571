"""Score a run by the paper's protocol: CD, EMD, F-score and pose error.

  ssl-net evaluate [--run_dir=DIR] [--data=x.h5] [--split=test] [--out=DIR]

With no flags: the run trained last from this directory, on the test split of its own data.
"""

import functools
from pathlib import Path

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.settings import STAGES


def define(values: flags.FlagValues) -> None:
    number = functools.partial(flags.DEFINE_integer, flag_values=values)
    trained_run.define(values, default_split="test")
    flags.DEFINE_string(
        "out", None, "For the results. (default: <run_dir>/eval)", flag_values=values
    )
    number("stage", None, "Score the weights after it. (default: the last finished)", 1, STAGES[-1])
    number("seed", 0, "Of the draw of 1024 predicted points.")
    number("batch_size", 32, "It changes only speed and memory.", lower_bound=1)


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, values.stage) as (chain, store):
        from ssl_net.evaluation.evaluate import evaluate

        out = Path(values.out).expanduser() if values.out else chain.run_dir / "eval"
        print(evaluate(chain, store, values.split, out, values.seed, values.batch_size))
    print(f"\nTable:       {out / 'table.txt'} (with metrics.json and cases.csv)")
    print(f"Picture:     {out / 'results.png'}")
    print(f"TensorBoard: {chain.run_dir / 'logs'} (make tensorboard, or ssl-net tensorboard)")
