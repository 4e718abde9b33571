"""Stage 2: the silhouette auto-encoder, then posed clouds to its latent vectors.

Takes the flags of `ssl-net train`.
"""

import sys

import _environment  # noqa: F401
from ssl_net.commands.main import main

if __name__ == "__main__":
    main(["train", "--stage=2", *sys.argv[1:]])
