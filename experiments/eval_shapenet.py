"""Scores a run by the protocol of the paper's Table 2.

Takes the flags of `ssl-net evaluate`. With none, it scores the run trained last, on its own data.
"""

import sys

import _environment  # noqa: F401
from ssl_net.commands.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
