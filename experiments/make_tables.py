"""Prints the tables of a study from its JSON file.

python experiments/make_tables.py docs/results/ablation-0.35.json [--format=text|markdown|latex]
"""

import sys
from pathlib import Path

from absl import flags

import _environment  # noqa: F401
from lib.study_tables import tables_of
from ssl_net.commands.runner import Command, run_command
from ssl_net.errors import UserError
from ssl_net.files.text import read_json


def define(values: flags.FlagValues) -> None:
    formats = ["text", "markdown", "latex"]
    flags.DEFINE_enum("format", "markdown", formats, "Of the tables.", flag_values=values)


def run(values: flags.FlagValues, file: str) -> None:
    try:
        tables = tables_of(read_json(Path(file).expanduser()))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{file} is not the JSON file of a study ({error!r})") from error
    print("\n\n".join(getattr(table, values.format)() for table in tables))


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run, ("JSON",)), sys.argv[1:])
