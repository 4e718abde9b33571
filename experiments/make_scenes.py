"""Composes cluttered scenes with known subjects, for `fit_subject.py` and `benchmarks/finding.py`.

python experiments/make_scenes.py THINGS BACKGROUNDS OUT [--count=130] [--seed=0]

THINGS holds PLY meshes in the project's frame and cut-out PNGs. BACKGROUNDS holds photographs.
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from lib.scenes import compose
from ssl_net import seeds
from ssl_net.commands.runner import Command, run_command
from ssl_net.errors import UserError
from ssl_net.preprocessing.photographs import pictures_in


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("count", 130, "The number of scenes.", lower_bound=1, flag_values=values)
    flags.DEFINE_integer("seed", 0, "It decides every scene.", flag_values=values)


def run(values: flags.FlagValues, things: str, backgrounds: str, out: str) -> None:
    paths = sorted(path for path in Path(things).rglob("*") if path.suffix in (".ply", ".png"))
    if not paths:
        raise UserError(f"{things} holds no PLY or PNG files")
    photographs = pictures_in(Path(backgrounds))
    Path(out).mkdir(parents=True)
    for number in range(values.count):
        scene, labels = compose(paths, photographs, seeds.stream(values.seed, "scene", number))
        scene.save(Path(out, f"{number}.jpg"), quality=85)
        labels.save(Path(out, f"{number}.mask.png"))


if __name__ == "__main__":
    operands = ("THINGS", "BACKGROUNDS", "OUT")
    run_command(sys.argv[0], Command(__doc__, define, run, operands), sys.argv[1:])
