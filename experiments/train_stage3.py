"""Stage 3: the pose net, then everything jointly.

Takes the flags of `ssl-net train`.
"""

import sys

import _environment  # noqa: F401
from ssl_net.commands.main import main

if __name__ == "__main__":
    main(["train", "--stage=3", *sys.argv[1:]])
