"""Serve a run's curves, silhouettes and clouds on localhost."""

import threading

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import require_run


def define(values: flags.FlagValues) -> None:
    trained_run.define_run_dir(values)
    flags.DEFINE_integer(
        "port", None, "(default: a free one from 6006)", 0, 65535, flag_values=values
    )


def run(values: flags.FlagValues) -> None:
    run_dir = trained_run.named_run_dir(values)
    if require_run(run_dir).is_packed:
        raise UserError(f"{values.run_dir} holds weights alone, and no curves")
    start_tensorflow()
    from tensorboard import program

    server = program.TensorBoard()
    server.configure(logdir=str(run_dir / "logs"), port=values.port, load_fast="false")
    try:
        address = server.launch()
    except program.TensorBoardServerException as error:
        raise UserError(error.msg) from error
    print(f"TensorBoard for {run_dir}: {address} (Ctrl-C stops it)", flush=True)
    threading.Event().wait()
