"""Reads the JSON files of a run folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ssl_net.errors import UserError

Record = TypeVar("Record")


def read_record(path: Path, parse: Callable[[dict[str, Any]], Record]) -> Record | None:
    """Returns the parsed file, or None where there is none."""
    if not path.is_file():
        return None
    try:
        return parse(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is cut off or damaged; copy it again") from error
