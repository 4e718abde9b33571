"""What every command and script shares: flags, help, errors as one line, and a quiet start."""

import os
import signal
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from absl import flags

from ssl_net.errors import Stopped, UserError

# Shells report an end by a signal as this plus its number.
_SIGNALLED = 128


class Command(NamedTuple):
    """`run` imports TensorFlow itself, so that help and mistyped flags answer at once."""

    help: str | None
    define: Callable[[flags.FlagValues], None]
    run: Callable[..., None]  # Takes the flags, then the operands.
    operands: tuple[str, ...] = ()  # A last one that ends in "..." may be repeated.


def run_command(name: str, command: Command, arguments: Sequence[str]) -> None:
    """Parses the arguments and runs the command. A failure raises `SystemExit`."""
    values = flags.FlagValues()
    command.define(values)
    if {"--help", "-h"} & set(arguments):
        usage = " ".join([name, *command.operands, "[FLAGS]"])
        print(f"usage: {usage}\n\n{str(command.help).strip()}\n\n{_flag_help(values)}")
        return
    try:
        _, *operands = values([name, *arguments])
        if missing := command.operands[len(operands) :]:
            raise UserError(f"give {' and '.join(missing)}; see `{name} --help`")
        takes_more = "".join(command.operands).endswith("...")
        if not takes_more and (unexpected := operands[len(command.operands) :]):
            raise UserError(f"unexpected argument {unexpected[0]!r}; see `{name} --help`")
        command.run(values, *operands)
    except (UserError, flags.Error, OSError) as error:
        sys.exit(f"{name}: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt as stop:
        print(f"{name}: interrupted", file=sys.stderr)
        sys.exit(_SIGNALLED + (stop.signal if isinstance(stop, Stopped) else signal.SIGINT))


def _flag_help(values: flags.FlagValues) -> str:
    lines = []
    for name in values:
        flag = values[name]
        default = (
            "" if flag.default in (None, []) or flag.boolean else f" (default: {flag.default})"
        )
        text = flag.help.partition(";\n")[0] + default
        lines += [f"  --{name}", textwrap.indent(textwrap.fill(text, 90), " " * 6)]
    return "\n".join(lines)


def start_tensorflow() -> None:
    """Imports TensorFlow, and makes the settings that only a command may make for its process."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # By default it would take all of a GPU's memory, and leave none for a second command.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if "TF_CPP_MIN_LOG_LEVEL" not in os.environ:
        _import_quietly()
    import tensorflow as tf

    # Else a GPU's "float32" products keep 10 bits, too few for coordinates and variances.
    tf.config.experimental.enable_tensor_float_32_execution(False)


def _import_quietly() -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some messages go straight to the descriptor before that level is read.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    tf.get_logger().setLevel("ERROR")
