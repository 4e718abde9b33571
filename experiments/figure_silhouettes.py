"""Draws Figure 9: silhouette, picture, cloud and recovered silhouette, from three sides.

python experiments/figure_silhouettes.py [--run_dir=DIR] [--data=x.h5] [--out=DIR]
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, default_split="test")
    flags.DEFINE_string("out", None, "A folder. (default: <run_dir>/figures)", flag_values=values)


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, stage=3) as (chain, store):
        from lib.figures import recovered_silhouettes
        from ssl_net.plots.panels import save_for_print

        chain.require_trained("pose_layer", "posed_encoder")
        title = f"Weights: {chain.describe()}\nData:    {store.describe()}, {values.split} split"
        figure = recovered_silhouettes(chain.model, store, values.split, title)
    stem = Path(values.out or chain.run_dir / "figures").expanduser() / "silhouettes"
    save_for_print(figure, stem)
    print(f"Figure: {stem}.png (also .pdf)")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
