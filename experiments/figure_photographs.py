"""Draws Figure 10: real photographs, their masks, and the clouds that a run makes of them.

python experiments/figure_photographs.py PHOTO... [--masks=a.png,b.png] [--run_dir=DIR] [--out=DIR]

Without masks, the object is found as `ssl-net predict` finds it.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import results_folder

_MOST_PHOTOGRAPHS = 40


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("masks", None, "One for each photograph, in order.", flag_values=values)
    trained_run.define_run_dir(values)
    flags.DEFINE_string("out", None, "A folder. (default: <run_dir>/figures)", flag_values=values)


def run(values: flags.FlagValues, *names: str) -> None:
    if len(names) > _MOST_PHOTOGRAPHS:
        raise UserError(f"a figure holds at most {_MOST_PHOTOGRAPHS} photographs")
    photographs = [Path(name).expanduser() for name in names]
    run_dir = trained_run.named_run_dir(values)
    start_tensorflow()
    from ssl_net.inference.predictor import Predictor
    from ssl_net.inference.preview import draw_reconstructions
    from ssl_net.plots.panels import save_for_print

    predictor = Predictor(run_dir)
    result = predictor.predict(photographs, values.masks)
    stem = Path(values.out or results_folder(run_dir, "figures")).expanduser() / "photographs"
    save_for_print(draw_reconstructions(photographs, predictor, result, dpi=200), stem)
    print(f"Figure: {stem}.png (also .pdf)")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run, ("PHOTO...",)), sys.argv[1:])
