"""The `ssl-net` command."""

import sys
from collections.abc import Sequence

import ssl_net
from ssl_net.commands import (
    build,
    distance,
    doctor,
    evaluate,
    export,
    inspect,
    predict,
    prepare,
    serve,
    tensorboard,
    train,
)
from ssl_net.commands.runner import Command, run_command

COMMANDS: dict[str, Command] = {
    "prepare": Command(prepare.__doc__, prepare.define, prepare.run),
    "inspect": Command(inspect.__doc__, inspect.define, inspect.run, ("DATA",)),
    "train": Command(train.__doc__, train.define, train.run),
    "evaluate": Command(evaluate.__doc__, evaluate.define, evaluate.run),
    "predict": Command(predict.__doc__, predict.define, predict.run, ("IMAGE...",)),
    "serve": Command(serve.__doc__, serve.define, serve.run),
    "export": Command(export.__doc__, export.define, export.run),
    "tensorboard": Command(tensorboard.__doc__, tensorboard.define, tensorboard.run),
    "distance": Command(distance.__doc__, distance.define, distance.run, ("A", "B")),
    "build": Command(build.__doc__, build.define, build.run),
    "doctor": Command(doctor.__doc__, doctor.define, doctor.run),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command that the first argument names. A failure raises `SystemExit`."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in COMMANDS:
        run_command(f"ssl-net {name}", COMMANDS[name], rest)
    elif name in ("--help", "-h"):
        print(f"{ssl_net.__doc__}\n\nusage: ssl-net COMMAND [--help] [FLAGS]\n")
        for name, command in COMMANDS.items():
            print(f"  {name:<13}{str(command.help).splitlines()[0]}")
    elif name == "--version":
        print(ssl_net.__version__)
    else:
        sys.exit(f"ssl-net: there is no command {name!r}; choose from {', '.join(COMMANDS)}")
