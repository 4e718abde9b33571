"""Reads a cloud from a table of text, as scanners, scripts and spreadsheets save one."""

import csv
import re
from pathlib import Path

import numpy as np

from ssl_net.errors import UserError
from ssl_net.files.numbers import NUMBER, read_columns
from ssl_net.files.text import read_spreadsheet_text

# A few rows with more columns than this hold a point in each column.
MOST_COLUMNS = 16
_MOST_TITLE_LINES = 40
_DELIMITERS = (";", "|", "\t", None, ",")  # None stands for any white space.

_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])|//|%)")  # #N/A is no comment.
_UNIT = re.compile(r" ?(\[.*?\]|\(.*?\))")
_SUMMARY = re.compile(r"\W*(grand |sub)?(totals?|sum|mean|average)\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"[rgbai]|n_?[xyz]|.*(red|green|blue|alpha|rgb|colou?r|norm|intens|label).*"
)
_WORD = (
    r"([ _.:/-]*+(p|pos|position|points?|coord|coords|coordinates?|vertex|[mck]?m|ft)[ _.:-]*+)*"
)
# These are the names that x, y and z go by, the surest first.
_AXES = (
    "xyz",
    [f"{_WORD}{axis}{_WORD}" for axis in "xyz"],
    [f"(points|coordinates)[:_]{axis}" for axis in "012"],
    [
        f"{name}{_WORD}"
        for name in ("(e|east|easting)", "(n|north|northing)", r"(z|h|height|el(ev\w*)?)")
    ],
)


def read_table(path: Path) -> np.ndarray:
    """Returns the columns (n, 3) that a header calls x, y and z, or else the first three."""
    lines = [
        line for line in read_spreadsheet_text(path).splitlines() if line.strip(' \t,;|"\0\x1a')
    ]
    sample = lines[:: len(lines) // 20 + 1]
    try:
        delimiter = max(_DELIMITERS, key=lambda d: sum(_fit(row[:999], d) for row in sample))
        if 3 <= len(lines) <= 9 and min(_numbers(row, delimiter) for row in lines) > MOST_COLUMNS:
            columns = zip(*(_cells(line, delimiter) for line in lines), strict=True)
            lines, delimiter = [";".join(column) for column in columns], ";"
        return _points(*_header_and_rows(lines, delimiter), delimiter)
    except (ValueError, csv.Error) as error:
        raise UserError(f"cannot read {path} as rows of x, y and z: {error}") from error


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = line.rstrip(f" {delimiter}") if delimiter else " ".join(line.split())
    cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _numbers(line: str, delimiter: str | None) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in _cells(line, delimiter))


def _fit(line: str, delimiter: str | None) -> int:
    """Scores a delimiter by the coordinates that it separates, less the cells that hold several."""
    others = (cell for cell in _cells(line, delimiter) if not NUMBER.fullmatch(cell))
    return min(_numbers(line, delimiter), 3) - sum(_numbers(cell, None) > 2 for cell in others)


def _names(header: str, delimiter: str | None) -> list[str]:
    header = re.sub(r"^ *(#|//|%)+ *(.*: )?", "", _UNIT.sub("", header.lower()))
    # A comment often names its columns with other separators than the rows have.
    names = _cells(header, delimiter)
    return names if len(names) > 2 and delimiter else re.findall(r'[^\s,;"]+', header)


def _axes(names: list[str]) -> list[int] | None:
    for patterns in _AXES:
        found = [[n for n, name in enumerate(names) if re.fullmatch(p, name)] for p in patterns]
        if all(found):
            if max(map(len, found)) > 1:
                raise ValueError("its header names an axis twice; keep one set of columns")
            return [columns[0] for columns in found]
    return None


def _header_and_rows(lines: list[str], delimiter: str | None) -> tuple[list[str], list[str]]:
    """Returns the columns' names, if any, and the rows, without titles, notes and totals."""
    top = lines[:_MOST_TITLE_LINES]
    named = [n for n, line in enumerate(top) if _axes(_names(line, delimiter))]
    start = named[0] + 1 if named else 0
    rest = [line for line in lines[start:] if not _COMMENT.match(line)]
    first = next((n for n, line in enumerate(rest) if _is_row(line, delimiter)), None)
    if first is None:
        raise ValueError("it has no rows of numbers")
    above, rows = rest[first - 1].strip(" \t,;") if first else "", rest[first:]
    header = lines[start - 1] if named else rest[first - 1] if first else ""
    names = _names(header, delimiter)
    # pandas numbers the columns of a bare array, and leaves its index without a name.
    cells = _cells(rows[0], delimiter)
    numbered = cells[cells[0] == "" :]
    is_header = numbered == list(map(str, range(len(numbered)))) and delimiter and len(rows) > 1
    if is_header and not named and (cells[0] == "" or re.search(r"[.e]|\d,\d.*;", rows[1])):
        names, rows = [dict(zip("012", "xyz", strict=True)).get(c, c) for c in cells], rows[1:]
    while len(rows) > 1 and (_SUMMARY.match(rows[-1]) or not _is_row(rows[-1], delimiter, 1)):
        rows.pop()
    rows = [row for row in rows if row != header]
    if above.isdigit():  # A .pts file has a count before each scan.
        counts = [int(row) for row in (above, *rows) if row.strip().isdigit()]
        rows = [row for row in rows if not row.strip().isdigit()]
        if sum(counts) != len(rows):
            raise ValueError(
                f"it promises {sum(counts)} points and has {len(rows)}; is it cut off?"
            )
    return names, rows


def _is_row(line: str, delimiter: str | None, least: int = 2) -> bool:
    """Says whether a line is meant as a point, even a faulty one, and not as a title or a note."""
    count, cells = _numbers(line, delimiter), _cells(line, delimiter)
    return count >= 3 or (count >= least and (2 * count >= len(cells) or bool(delimiter)))


def _points(names: list[str], rows: list[str], delimiter: str | None) -> np.ndarray:
    sample = [_cells(row, delimiter) for row in rows[:20]]
    width, columns = max(map(len, sample)), _axes(names)
    is_whole = delimiter == "," and not re.search('[."]', "".join(rows[:20]))
    if is_whole and (len({*map(len, sample)}) > 1 or (columns and width > len(names))):
        raise ValueError("its rows do not all have as many commas; use decimal points")
    if columns and (width > len(names) or (not delimiter and width < len(names))):
        if width > 3 and columns != [0, 1, 2]:
            raise ValueError("its header must have one name for each column")
        columns, names = None, []
    # Empty columns and labels before the numbers are passed over.
    numeric = [
        n for n in range(width) if any(NUMBER.fullmatch("".join(c[n : n + 1])) for c in sample)
    ]
    is_unclear = not columns and len(numeric) > 3
    if is_unclear and len(names) == width and not _ATTRIBUTE.fullmatch(names[numeric[3]]):
        raise ValueError(f"its header has the columns {', '.join(names)}; name x, y and z in it")
    points = read_columns(
        rows, delimiter, columns or (numeric[:3] if len(numeric) > 2 else [0, 1, 2])
    )
    steps, others = np.diff(points[:, 0]), points[:-1]
    is_rising = (steps == 1).all() or (
        len(steps) > 8 and (steps > 0).all() and not (steps % 1).any()
    )
    if is_unclear and len(steps) and is_rising:
        raise ValueError("its first column counts the rows; name x, y and z in a header")
    # A row of totals may have no label, or one in another language.
    is_outside = len(others) > 8 and (np.abs(points[-1]) > np.abs(others).max(axis=0)).any()
    is_total = is_outside and np.allclose(
        points[-1], others.sum(axis=0), atol=np.abs(points[-1]).max() / 1e3
    )
    return others if is_total else points
