"""Shows whether a run's silhouette branch is alive, and whether it pulls the right way.

Prints the IoU of recovered silhouettes beside controls, the size of Eq. 8's gradient in each
network that stage 3 trains, and its direction beside that of a geometric projection.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from lib.study_tables import silhouette_tables
from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command
from ssl_net.files.atomic import write_json


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, default_split="val")
    flags.DEFINE_string("json", None, "A file to keep the figures in.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, stage=3) as (chain, store):
        from lib.diagnostics import gradient_norms
        from lib.renderer_gradient import gradient_cosines
        from lib.silhouette_overlaps import silhouette_overlaps
        from ssl_net.data.batches import plain_batches
        from ssl_net.data.order import spread_views

        chain.require_trained("pose_layer", "posed_encoder")
        store.require_one_lens()
        (batch,) = plain_batches(store, spread_views(store, values.split, 32), 32)
        findings = {
            "study": "silhouettes",
            "weights": chain.describe(),
            "data": store.describe(),
            "split": values.split,
            "overlaps": silhouette_overlaps(chain.model, store, values.split),
            "norms": gradient_norms(chain.model, chain.records[-1].phase, batch, "silhouette"),
            "cosines": gradient_cosines(chain.model, store, values.split),
        }
    print("\n\n".join(table.text() for table in silhouette_tables(findings)))
    if values.json:
        write_json(Path(values.json).expanduser(), findings)


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
