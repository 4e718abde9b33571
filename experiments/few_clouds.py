"""Tests whether pictures without clouds make up for having clouds of only a quarter of the models.

python experiments/few_clouds.py --data=x.h5 [--preset=NAME] [--schedule=0.25] [--seeds=0,1,2]

If it is stopped, the same command goes on from where it was.
"""

import sys

import _environment  # noqa: F401
from lib.designs import FEW_CLOUDS
from lib.study_command import study_command
from ssl_net.commands.runner import run_command

if __name__ == "__main__":
    run_command(sys.argv[0], study_command(__doc__, FEW_CLOUDS), sys.argv[1:])
