"""Compile the ops now, and print where the library is.

Any command that needs the ops compiles them itself. CXX names the compiler, and SSL_NET_CACHE the
folder for the library.
"""

from absl import flags

from ssl_net.commands.runner import start_tensorflow


def define(values: flags.FlagValues) -> None:
    """Adds no flags, since this command has none."""


def run(values: flags.FlagValues) -> None:
    start_tensorflow()
    from ssl_net.ops import library

    print(f"Ops: {library.load().path}")
