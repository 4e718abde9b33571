"""Write the shipped weights, or a run, as a SavedModel that needs nothing but TensorFlow.

  ssl-net export [--run_dir=DIR] --out=DIR

It maps cut-out uint8 RGBA pictures (B, H, W, 4) to points, rotations and translations.
"""

from pathlib import Path

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import SHIPPED, require_run


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values, default=SHIPPED.name)
    flags.DEFINE_string("out", None, "A new or empty folder.", flag_values=values)


def run(values: flags.FlagValues) -> None:
    if not values.out:
        raise UserError("give --out, a new folder for the SavedModel")
    out = Path(values.out).expanduser()
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise UserError(f"{out} exists; remove it, or give another --out")
    run_dir = trained_run.named_run_dir(values)
    require_run(run_dir)
    start_tensorflow()
    from ssl_net.inference.predictor import Predictor
    from ssl_net.inference.saved_model import export

    predictor = Predictor(run_dir)
    export(predictor, out.resolve())
    print(f"Weights:    {predictor.description}\nSavedModel: {out}")
