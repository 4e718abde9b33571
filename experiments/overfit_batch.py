"""Shows that every phase can learn: trains each in turn on one small batch, and saves nothing.

Each phase starts what it learns from the first weights, or the joint phase would have nothing left
to do. It fails unless each loss falls to a fifth of its first value.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from ssl_net import models
from ssl_net.commands.runner import Command, run_command, start_tensorflow
from ssl_net.errors import UserError

_REQUIRED_FALL = 5


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("data", "data/procedural.h5", "A data set.", flag_values=values)
    flags.DEFINE_string("preset", "paper", "Whose networks and losses.", flag_values=values)
    flags.DEFINE_integer("steps", 300, "For each phase.", lower_bound=1, flag_values=values)


def run(values: flags.FlagValues) -> None:
    preset = models.find_preset(values.preset).adjusted(
        {"batch_size": 4, "learning_rate": 1e-4, "cosine_decay": True},
        # An overfitted E_I^1 has large latents, and E_P^2's last batch norm must grow to match.
        cloud_to_silhouette={"learning_rate": 3e-2},
    )
    start_tensorflow(trains=True)
    from lib.diagnostics import overfit
    from ssl_net.data.batches import plain_batches
    from ssl_net.data.order import spread_views
    from ssl_net.data.store import Store
    from ssl_net.models import build_model
    from ssl_net.training.device import choose_precision, describe_device

    with Store(Path(values.data)) as store:
        print(f"Data:   {store.describe()}\nDevice: {describe_device()}")
        (batch,) = plain_batches(store, spread_views(store, "train", 4), 4)
        sizes = preset.architecture.for_data(store.points, store.picture_size)
    model = build_model(sizes, precision=choose_precision())
    model.load_pretrained()
    first_weights = {network.name: network.get_weights() for network in model.layers}
    stuck = []
    for phase in preset.phases:
        for name in phase.learns:
            model.get_layer(name).set_weights(first_weights[name])
        first, last = overfit(model, phase, batch, values.steps)
        print(f"{phase.name}: loss from {first:.4g} to {last:.4g}", flush=True)
        if not last * _REQUIRED_FALL <= first:
            stuck.append(phase.name)
    if stuck:
        raise UserError(f"the loss did not fall far enough in {', '.join(stuck)}")


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run), sys.argv[1:])
