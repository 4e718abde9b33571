"""Reads a user's split file: CSV with the columns id, split and, optionally, category."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from ssl_net.data.splits import Name
from ssl_net.errors import UserError
from ssl_net.files.text import read_text
from ssl_net.settings import SPLITS

_COLUMNS = ("category", "id", "split")
SPLIT_WORDS = {
    **{split: split for split in SPLITS},
    **{"training": "train", "valid": "val", "validation": "val", "testing": "test"},
}


def read_split_file(path: Path) -> dict[Name, str]:
    """Returns each row's split by (category, id). The category is empty if the file has none."""
    try:
        return _read_rows(path, read_text(path))
    except csv.Error as error:
        raise UserError(f"{path} is not CSV ({error}); save it as 'CSV UTF-8'") from error


def _read_rows(path: Path, text: str) -> dict[Name, str]:
    # Spreadsheets separate cells by locale, and people put titles above the header.
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().lower() for cell in row] for row in reader)
        if header := next((row for row in headers if {"id", "split"} <= set(row)), None):
            break
    else:
        raise UserError(f"{path} needs a header row with the columns {', '.join(_COLUMNS)}")

    listed: dict[Name, str] = {}
    for row in reader:
        cells = dict(zip(header, map(str.strip, row), strict=False))
        if not any(cells.values()):
            continue
        category, model_id, word = (cells.get(column, "") for column in _COLUMNS)
        split, where = SPLIT_WORDS.get(word.lower()), f"{path}, line {reader.line_num}"
        if split is None:
            raise UserError(f"{where}: the split is {word!r}, not one of {', '.join(SPLITS)}")
        if listed.setdefault((category, model_id), split) != split:
            raise UserError(f"{where}: {category}/{model_id} is already in another split")
    return listed


def match_rows(names: Iterable[Name], listed: Mapping[Name, str]) -> dict[Name, Name]:
    """Returns the row of each model that has one. If either has no category, the id decides.

    Letter case counts only between rows that differ in nothing else. So does the way that an
    accent is coded, in which macOS's file names differ from its spreadsheets.
    """
    by_id: dict[str, list[Name]] = {}
    for row in listed:
        by_id.setdefault(_folded(row[1]), []).append(row)

    matches = {}
    for name in names:
        category = _folded(name[0])
        rows = by_id.get(_folded(name[1]), [])
        rows = [row for row in rows if not category or _folded(row[0]) in ("", category)]
        rows = [name] if name in listed else [row for row in rows if row[1] == name[1]] or rows
        if len(rows) > 1:
            first, second = ("/".join(row) for row in rows[:2])
            raise UserError(f"the split file's {first} and {second} both fit {name[1]}; keep one")
        if rows:
            matches[name] = rows[0]
    return matches


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
