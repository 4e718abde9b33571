"""Reads columns of numbers that may be formatted for people, in any country."""

import contextlib
import re
import unicodedata

import numpy as np

NUMBER = re.compile(
    r"['(]?[-+\u2212]?((\d+([.,]\d+|['\u2019\s]\d{3})*\.?|\.\d+)(e[-+]?\d+)?|nan|inf)[-)]?", re.I
)


def read_columns(rows: list[str], delimiter: str | None, columns: list[int]) -> np.ndarray:
    """Returns the numbers (rows, columns), with NaN for an empty cell.

    Raises:
        ValueError: A cell is no number, or could be either of two.
    """
    options: dict = {"delimiter": delimiter, "usecols": columns, "quotechar": '"', "ndmin": 2}
    with contextlib.suppress(ValueError):
        return np.loadtxt(rows, comments=None, **options)
    cells = np.loadtxt(rows, object, comments=None, **options)
    text = "\n".join(cell.strip().strip('"') or "nan" for cell in cells.flat)
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = re.sub(r"(?m)^\((.*)\)$|^(.*)-$", r"-\1\2", text)  # Accountants write these negatives.
    text = re.sub(r"['\u2019]|(?<=\d) (?=\d{3}(?!\d))", "", text)

    marks = [mark for mark in ",." if mark in text]
    decimal = [mark for mark in marks if _must_be_decimal(mark, text)]
    if not decimal and (len(marks) > 1 or marks == [delimiter]):
        value = next(cell for cell in cells.flat if "," in cell)
        raise ValueError(f"the comma in {value} could mark decimals or thousands; use points")
    if len(marks) > len(decimal) == 1:
        text = text.replace("." if decimal == [","] else ",", "")
    return np.array(text.replace(",", ".").split("\n"), float).reshape(cells.shape)


def _must_be_decimal(mark: str, text: str) -> bool:
    """Says whether a mark stands anywhere that a separator of thousands could not."""
    before = rf"(^[-+]?0|\d{{4}}|[{',.'.replace(mark, '')}]\d+)"
    return bool(re.search(rf"(?m)[{mark}](?!\d{{3}}(?!\d))|{before}[{mark}]", text))
