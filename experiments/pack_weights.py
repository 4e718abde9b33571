"""Reduce a finished `plus` run to its weights. `make shipped` ends with this.

python experiments/pack_weights.py [--run_dir=DIR] --out=DIR
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values)
    flags.DEFINE_string("out", None, "A new folder, or one packed before.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    if not values.out:
        raise UserError("give --out, a folder for the weights")
    run_dir = trained_run.named_run_dir(values)
    start_tensorflow()
    from lib.packing import pack

    pack(run_dir, Path(values.out).expanduser())
    print(f"Weights: {values.out}")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
