"""Reads the text files that describe data: split files, metadata and JSON lists."""

import json
from pathlib import Path
from typing import Any

import charset_normalizer

from ssl_net.errors import UserError

MOST_BYTES = 2**28


def read_text(path: Path) -> str:
    """Returns a UTF-8 file's text, with or without a byte order mark, and with any line ends."""
    _check_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text; save it as such ('CSV UTF-8' in a spreadsheet)"
        ) from error


def read_spreadsheet_text(path: Path) -> str:
    """Returns text in any encoding that a spreadsheet saves. Only its ASCII part is certain."""
    _check_size(path)
    encodings = ["utf_8", "utf_16", "utf_32", "latin_1"]
    return str(charset_normalizer.from_path(path, threshold=1, cp_isolation=encodings).best() or "")


def read_json(path: Path) -> Any:
    """Returns the parsed content of a JSON file."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is cut off or is not JSON ({error}); copy it again") from error


def _check_size(path: Path) -> None:
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is over the limit of 256 MiB for text; is it the right file?")
