"""Reads the text files that describe data: split files, metadata and JSON lists."""

import json
from pathlib import Path
from typing import Any

from ssl_net.errors import UserError

MOST_BYTES = 2**28


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte order mark, and with any system's line ends."""
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of 256 MiB for a list; is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text; save it as such ('CSV UTF-8' in a spreadsheet)"
        ) from error


def read_json(path: Path) -> Any:
    """The file's content."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is cut off or is not JSON ({error}); copy it again") from error
