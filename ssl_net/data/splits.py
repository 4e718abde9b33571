"""Decides which models train, validate and test."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from ssl_net import seeds
from ssl_net.errors import UserError
from ssl_net.settings import SPLITS

Name = tuple[str, str]  # A model's category and id.

_TEST_SHARE, _VALIDATION_SHARE = 0.2, 0.1
_HEADER = ("category", "id", "split")


def assign_splits(names: Sequence[Name], split_file: Path | None = None) -> dict[Name, str]:
    """Each model's split: the file's, or else by a hash of its name, which never changes.

    Validation models are held out of the training side whenever there would be none.
    """
    if split_file is None:
        splits = {name: "test" if _lot(name, "test") < _TEST_SHARE else "train" for name in names}
        if "test" not in splits.values():
            _hold_out(splits, "test", share=0)
    else:
        splits = _read_split_file(split_file, names)
    if "val" not in splits.values():
        _hold_out(splits, "val", _VALIDATION_SHARE)
    return splits


def _lot(name: Name, split: str) -> float:
    return seeds.stream("split", split, *name).random()


def _hold_out(splits: dict[Name, str], split: str, share: float) -> None:
    """Moves a share of the training models, at least one but never the last, to `split`."""
    lots = sorted((_lot(name, split), name) for name in splits if splits[name] == "train")
    for rank, (lot, name) in enumerate(lots[:-1]):
        if rank == 0 or lot < share:
            splits[name] = split


def _read_split_file(path: Path, names: Sequence[Name]) -> dict[Name, str]:
    listed = _read_rows(path)
    if unlisted := [name for name in names if name not in listed]:
        raise UserError(
            f"{path} gives no split for {len(unlisted)} of the meshes, "
            f"such as {'/'.join(unlisted[0])}; add their rows"
        )
    if absent := sorted(listed.keys() - set(names)):
        raise UserError(
            f"{path} lists {len(absent)} models that have no mesh, "
            f"such as {'/'.join(absent[0])}; add the files or remove the rows"
        )
    return listed


def _read_rows(path: Path) -> dict[Name, str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error

    # Spreadsheets separate cells by locale, and people put titles above the header.
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().lower() for cell in row] for row in reader)
        if header := next((row for row in headers if set(_HEADER) <= set(row)), None):
            break
    else:
        raise UserError(f"{path} needs a header row with the columns {', '.join(_HEADER)}")

    listed: dict[Name, str] = {}
    for row in reader:
        cells = dict(zip(header, map(str.strip, row), strict=False))
        if not any(cells.values()):
            continue
        category, model_id, split = (cells.get(column, "") for column in _HEADER)
        split = split.lower()
        where = f"{path}, line {reader.line_num}"
        if split not in SPLITS:
            raise UserError(f"{where}: the split is {split!r}, not one of {', '.join(SPLITS)}")
        if listed.setdefault((category, model_id), split) != split:
            raise UserError(f"{where}: {category}/{model_id} is already in another split")
    return listed
