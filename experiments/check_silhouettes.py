"""Shows whether a run's silhouette branch is alive.

Prints the IoU of recovered silhouettes beside controls, and the size of Eq. 8's gradient in each
network that stage 3 trains.
"""

import sys

import _environment  # noqa: F401
from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import Command, run_command


def define(values: flags.FlagValues) -> None:
    trained_run.define(values, default_split="val")


def run(values: flags.FlagValues) -> None:
    with trained_run.opened(values, stage=3) as (chain, store):
        from ssl_net.data.batches import plain_batches
        from ssl_net.data.order import spread_views
        from ssl_net.evaluation.branches import silhouette_overlaps
        from ssl_net.training.diagnostics import gradient_norms

        overlaps = silhouette_overlaps(chain.model, store, values.split)
        (batch,) = plain_batches(store, spread_views(store, values.split, 32), 32)
        norms = gradient_norms(chain.model, chain.records[-1].phase, batch, "silhouette")
        print(f"Weights: {chain.describe()}\nData:    {store.describe()}")

    print(f"\nIoU with the true silhouettes of the {values.split} split (mean of the categories)")
    for name, overlap in overlaps.items():
        print(f"  {name:<28}{overlap:.3f}")
    print("\nNorm of Eq. 8's gradient on one batch")
    for name, norm in norms.items():
        print(f"  {name:<28}{norm:.3g}")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
