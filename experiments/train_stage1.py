"""Stage 1: the point auto-encoder, then pictures to its latent vectors.

Takes the flags of `ssl-net train`.
"""

import sys

import _environment  # noqa: F401
from ssl_net.commands.main import main

if __name__ == "__main__":
    main(["train", "--stage=1", *sys.argv[1:]])
