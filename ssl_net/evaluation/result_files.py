"""Names the files of an evaluation, and decides which existing files they may replace."""

import functools
from pathlib import Path

from ssl_net.data.store import Store
from ssl_net.errors import UserError
from ssl_net.evaluation.protocol import PAPER, Protocol
from ssl_net.files.replacement import OutputSet, is_no_newer
from ssl_net.files.text import read_json

# metrics.json is last, so it exists only while the others are whole.
NAMES = (
    "table.txt",
    "table.md",
    "table.tex",
    "results.png",
    "report.html",
    "cases.csv",
    "metrics.json",
)


def folder_name(split: str, protocol: Protocol, other_data: Path | None = None) -> str:
    """Returns `eval`, followed by the data set, split and protocol that are not the default."""
    parts = [
        other_data.stem if other_data else "",
        "" if split == "test" else split,
        "" if protocol == PAPER else protocol.name,
    ]
    return "-".join(["eval", *filter(None, parts)])


def result_files(
    out: Path, store: Store, split: str, protocol: Protocol, overwrite: bool
) -> OutputSet:
    """Returns the files in `out`, which replace only results of this data, split and protocol."""
    return OutputSet(
        [out / name for name in NAMES],
        out / ".ssl-net-evaluation.json",
        f"evaluation of the {split} split (data {store.fingerprint}, protocol {protocol.name})",
        overwrite,
        [store.path],
        functools.partial(_is_result, store.fingerprint, split, protocol),
    )


def _is_result(fingerprint: str, split: str, protocol: Protocol, path: Path) -> bool:
    """Returns whether a file without a receipt belongs to the `metrics.json` beside it."""
    record = path.with_name("metrics.json")
    marks = {"results.png": "Matplotlib", "cases.csv": "category,id,view,cd"}
    try:
        metrics = read_json(record)
        return (
            metrics["split"] == split
            and metrics.get("protocol", {"name": PAPER.name})["name"] == protocol.name
            and fingerprint in metrics["data"]
            and is_no_newer(path, record)
            and marks.get(path.name, fingerprint).encode() in path.read_bytes()
        )
    except (OSError, UserError, KeyError, TypeError):
        return False
