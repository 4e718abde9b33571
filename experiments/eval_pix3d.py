"""Scores a run on Pix3D's photographs, by 3D-LMNet's protocol and with no fine-tuning.

python experiments/eval_pix3d.py --pix3d=DIR [--categories=chair,sofa,table] [--run_dir=DIR]
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import evaluate, inspect, trained_run
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import require_run, results_folder


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("pix3d", None, "The folder with pix3d.json.", flag_values=values)
    flags.DEFINE_list("categories", "chair,sofa,table", "Of Pix3D's.", flag_values=values)
    trained_run.define_run_dir(values)
    evaluate.define_scoring(values, default_out="<run_dir>/eval-pix3d")


def run(values: flags.FlagValues) -> None:
    if not (values.pix3d and Path(values.pix3d).expanduser().is_dir()):
        raise UserError("give --pix3d, the folder that holds pix3d.json")
    from ssl_net.data.sources.pix3d import pix3d_source

    run_dir = trained_run.named_run_dir(values)
    record = require_run(run_dir)
    size = record.architecture.picture_size
    source = pix3d_source(Path(values.pix3d).expanduser(), values.categories, seed=0, size=size)
    out = Path(values.out or results_folder(run_dir, "eval-pix3d")).expanduser()
    print(f"Found {source.found}")

    start_tensorflow()
    from ssl_net.data.preparation import prepare
    from ssl_net.data.store import DataSizes, Store
    from ssl_net.data.workers import Workers
    from ssl_net.evaluation.methods import TrainedModel
    from ssl_net.runs.chain import load_trained

    chain = load_trained(run_dir, record, values.stage)
    with Workers() as workers:
        prepare(source, out / "pix3d.h5", workers, DataSizes(picture_size=size))
    inspect.show(out / "pix3d.h5", out)
    with Store(out / "pix3d.h5") as store:
        print()
        evaluate.score_and_print(values, TrainedModel(chain, store), "test", out)


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
