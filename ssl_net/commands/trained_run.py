"""The flags that name a trained run and the data to try it on."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import last_run, named_run, require_run
from ssl_net.settings import SPLITS

if TYPE_CHECKING:
    from ssl_net.data.store import Store
    from ssl_net.inference.predictor import Predictor
    from ssl_net.runs.chain import Chain


def define_run_dir(values: flags.FlagValues, default: str | None = None) -> None:
    """Adds --run_dir."""
    last = "" if default else " (default: the one trained last from this directory)"
    flags.DEFINE_string("run_dir", default, f"A run folder, or shipped.{last}", flag_values=values)


def named_run_dir(values: flags.FlagValues) -> Path:
    """Returns the folder that --run_dir names."""
    return named_run(values.run_dir) if values.run_dir else last_run()


def load_predictor(run_dir: Path, compiled: bool = True) -> "Predictor":
    """Loads a run for prediction, and starts TensorFlow only if its weights need that."""
    from ssl_net.inference.predictor import Predictor
    from ssl_net.inference.shipped_network import is_shipped

    if not is_shipped(run_dir):
        start_tensorflow()
    return Predictor(run_dir, compiled=compiled)


def define(values: flags.FlagValues, default_split: str) -> None:
    """Adds --run_dir, --data and --split."""
    define_run_dir(values)
    flags.DEFINE_string("data", None, "The data set. (default: the run's own)", flag_values=values)
    flags.DEFINE_enum("split", default_split, [*SPLITS, "all"], "Of the data.", flag_values=values)


@contextlib.contextmanager
def opened(values: flags.FlagValues, stage: int | None) -> Iterator[tuple["Chain", "Store"]]:
    """Yields a run's weights after `stage`, by default the last finished one, and the open data."""
    from ssl_net.data.store import Store

    run_dir = named_run_dir(values)
    run = require_run(run_dir)
    if run.is_packed and not values.data:
        raise UserError(f"{values.run_dir} has no data of its own; give --data")
    if not (values.data or Path(run.data).is_file()):
        raise UserError(f"the data of {run_dir} is no longer at {run.data}; give --data")
    with Store(Path(values.data or run.data).expanduser()) as store:
        if not values.data and store.fingerprint != run.fingerprint:
            raise UserError(
                f"{run.data} has changed since {run_dir} was trained on it; "
                "give --data to use it all the same"
            )
        start_tensorflow()
        from ssl_net.runs.chain import load_trained

        yield load_trained(run_dir, run, stage), store
