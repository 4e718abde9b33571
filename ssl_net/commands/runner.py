"""Runs every command and script alike, with flags, help, one-line errors and a quiet start."""

import contextlib
import io
import os
import signal
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from absl import flags

from ssl_net.errors import Stopped, UserError
from ssl_net.interrupts import exit_without_waiting
from ssl_net.machine import has_avx2_without_vnni

# Shells report an end by a signal as this plus its number.
_SIGNALLED = 128


class Command(NamedTuple):
    """Holds a command's help, its operands, and the functions that define its flags and run it.

    `run` imports TensorFlow itself, so that help and mistyped flags answer at once.
    """

    help: str | None
    define: Callable[[flags.FlagValues], None]
    run: Callable[..., None]  # Takes the flags, then the operands.
    operands: tuple[str, ...] = ()  # A last one that ends in "..." may be repeated.


def run_command(name: str, command: Command, arguments: Sequence[str]) -> None:
    """Parses the arguments and runs the command. A failure raises `SystemExit`."""
    _configure_output()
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
        number = stop.signal if isinstance(stop, Stopped) else signal.SIGINT
        exit_without_waiting(_SIGNALLED + number)


def _configure_output() -> None:
    """Makes any file name printable, and hides the warnings that a user cannot act on."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")
    # Pillow warns of faulty EXIF data and of large pictures, and then reads both correctly.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.filterwarnings("ignore", "Glyph .* missing from")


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


def start_tensorflow(trains: bool = False) -> None:
    """Imports TensorFlow, and makes the settings that only a command may make for its process."""
    _set_environment()
    # TensorFlow keeps oneDNN for newer CPUs. On older ones it still trains twice as fast, but
    # its convolutions of a single picture can be very slow.
    if trains and has_avx2_without_vnni():
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if "TF_CPP_MIN_LOG_LEVEL" not in os.environ:
        _import_quietly()
    import tensorflow as tf

    # Else a GPU's "float32" products keep 10 bits, too few for coordinates and variances.
    tf.config.experimental.enable_tensor_float_32_execution(False)


@contextlib.contextmanager
def without_native_logs() -> Iterator[None]:
    """Hides the chatter of LiteRT and its converter, while Python's messages still get through."""
    _set_environment()
    if sys.stderr is not sys.__stderr__ or "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        yield
        return
    with (
        _muted() as descriptor,
        open(descriptor, "w", 1, errors="backslashreplace", closefd=False) as stream,
        contextlib.redirect_stderr(stream),
    ):
        yield


def _set_environment() -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # By default TensorFlow takes all of a GPU's memory, leaving none for a second command.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def _import_quietly() -> None:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some messages go straight to the descriptor before that level is read.
    with _muted():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel("ERROR")


@contextlib.contextmanager
def _muted() -> Iterator[int]:
    """Sends standard error's descriptor nowhere, and yields a copy that leads where it did."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield stderr
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
