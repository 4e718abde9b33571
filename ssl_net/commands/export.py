"""Write the shipped weights, or a run, as a SavedModel that needs nothing but TensorFlow.

  ssl-net export [--run_dir=DIR] --out=DIR

It maps cut-out uint8 RGBA pictures (B, H, W, 4) to points, rotations and translations.
"""

from pathlib import Path

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.files.replacement import OutputSet
from ssl_net.runs.run_folder import SHIPPED, require_run


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values, default=SHIPPED.name)
    text = "A new or empty folder, or an unchanged export of the same run."
    flags.DEFINE_string("out", None, text, flag_values=values)


def run(values: flags.FlagValues) -> None:
    if not values.out:
        raise UserError("give --out, a new folder for the SavedModel")
    out = Path(values.out).expanduser()
    if out.is_file():
        raise UserError(f"--out must name a folder, and {out} is a file")
    run_dir = trained_run.named_run_dir(values)
    require_run(run_dir)
    folder = out.resolve()
    receipt = folder.parent / f".{folder.name}.export.json"
    outputs = OutputSet([folder], receipt, f"export of {run_dir.resolve()}", inputs=[run_dir])
    outputs.check()
    start_tensorflow()
    from ssl_net.inference.keras_network import KerasNetwork
    from ssl_net.inference.saved_model import export

    network = KerasNetwork(run_dir)
    with outputs.writing() as scratch:
        export(network, scratch[folder])
    print(f"Weights:    {network.description}\nSavedModel: {out}")
