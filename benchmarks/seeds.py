"""Shows that the speed costs no accuracy: trains with and without it, over several seeds.

python benchmarks/seeds.py --data=x.h5 [--share=0.1] [--seeds=0,1,2] [--kinds=ours,plain]

`plain` has Keras' own layers and Adam, in float32. Both use our chamfer distance, since
tensorflow-graphics has no unsquared one.
"""

import contextlib
import io
import json
import tempfile
from pathlib import Path
from unittest import mock

from absl import app, flags

from ssl_net.commands.runner import start_tensorflow

start_tensorflow(trains=True)

import keras
import plain_keras

from ssl_net.commands.main import main as ssl_net
from ssl_net.models.paper.presets import SMALL
from ssl_net.training.optimizers import FusedAdam

DATA = flags.DEFINE_string("data", None, "A data set.", required=True)
SHARE = flags.DEFINE_float("share", 0.1, "Of the steps of each of `small`'s phases.")
SEEDS = flags.DEFINE_list("seeds", "0,1,2", "Of the runs.")
KINDS = flags.DEFINE_list("kinds", "ours,plain", "Which to train.")


def validation_cd(data: Path, seed: str, is_plain: bool) -> float:
    options = [f"--set={p.name}.steps={round(SHARE.value * p.steps)}" for p in SMALL.phases]
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if is_plain:
            stack.enter_context(plain_keras.plain_layers())
            stack.enter_context(
                mock.patch.object(FusedAdam, "update_step", keras.optimizers.Adam.update_step)
            )
            options.append("--precision=float32")
        ssl_net(["train", f"--data={data}", "--preset=small", f"--seed={seed}", *options])
        ssl_net(["evaluate", "--split=val", "--out=."])
        return json.loads(Path("metrics.json").read_text())["mean"]["cd"]


def main(_: list[str]) -> None:
    for seed in SEEDS.value:
        for kind in KINDS.value:
            cd = validation_cd(Path(DATA.value).absolute(), seed, kind == "plain")
            print(f"seed {seed}, {kind}: validation CD {cd:.2f}", flush=True)


if __name__ == "__main__":
    app.run(main)
