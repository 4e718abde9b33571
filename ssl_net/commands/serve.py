"""Serve a page on which to drop a photograph, and turn and download its cloud or mesh.

  ssl-net serve [--port=7860] [--host=0.0.0.0] [--run_dir=DIR]

It needs Gradio, which is the extra `serve`. The page has no login, so only this machine can reach
it unless --host says otherwise.
"""

import importlib.util
import os
import signal
import tempfile
import time

from absl import flags

from ssl_net.commands import trained_run
from ssl_net.commands.runner import without_native_logs
from ssl_net.errors import UserError
from ssl_net.runs.run_folder import SHIPPED, require_run


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("host", "127.0.0.1", "The address to listen on.", flag_values=values)
    flags.DEFINE_integer(
        "port", None, "(default: a free one from 7860)", 1, 65535, flag_values=values
    )
    flags.DEFINE_integer(
        "max_upload", 50, "The largest photograph, in megabytes.", 1, flag_values=values
    )
    trained_run.define_run_dir(values, default=SHIPPED.name)


def run(values: flags.FlagValues) -> None:
    if importlib.util.find_spec("gradio") is None:
        raise UserError("the page needs Gradio: pip install gradio (the extra `serve`)")
    run_dir = trained_run.named_run_dir(values)
    require_run(run_dir)
    # Either signal must unwind the stack, so that the visitors' photographs are deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch = tempfile.TemporaryDirectory(prefix="ssl-net-", ignore_cleanup_errors=True)
    with scratch as folder, without_native_logs():
        predictor = trained_run.load_predictor(run_dir)
        # Gradio reads these on import. It serves all of its folder, which by default other apps
        # share, and it takes further folders, and other settings, from the environment.
        for name in [name for name in os.environ if name.startswith("GRADIO_")]:
            del os.environ[name]
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False")
        from ssl_net.inference.page import serving

        with serving(predictor, values.host, values.port, values.max_upload) as address:
            print(f"Weights: {predictor.description}")
            print(f"The page is at {address} (Ctrl-C stops it)", flush=True)
            while True:  # On Windows, Ctrl-C interrupts a sleep but not a wait for a lock.
                time.sleep(3600)
