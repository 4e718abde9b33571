"""What each part of the `plus` model gains: the model beside itself without that part.

python experiments/plus_parts.py --data=x.h5 --split=val [--schedule=0.1] [--seeds=0,1,2]

If it is stopped, the same command goes on from where it was.
"""

import sys

import _environment  # noqa: F401
from lib.designs import PLUS_PARTS
from lib.study_command import study_command
from ssl_net.commands.runner import run_command

if __name__ == "__main__":
    run_command(sys.argv[0], study_command(__doc__, PLUS_PARTS), sys.argv[1:])
