"""Compares your own loss, network or method with a baseline, over several seeds.

python experiments/compare.py --data=x.h5 --methods=full,my_file:IDEA [--seeds=0,1,2] [--split=val]

The first method is the baseline. Each is a variant of --preset, another preset, or your own variant
or preset as module:name. If it is stopped, the same command goes on from where it was.
"""

import sys

import _environment  # noqa: F401
from lib.study_command import study_command
from ssl_net.commands.runner import run_command

if __name__ == "__main__":
    run_command(sys.argv[0], study_command(__doc__, None), sys.argv[1:])
