"""Summarises for people what a data set holds, and what was wrong with its source."""

import collections
from collections.abc import Sequence
from pathlib import Path

from ssl_net.data.store import UNLABELLED, UNUSED, Problem, Store
from ssl_net.files.tables import as_text, format_rows, write_csv
from ssl_net.settings import SPLITS

_SHOWN_PROBLEMS = 10


def format_counts(store: Store) -> str:
    """Returns a table of the models of each category in each split, and of their views."""
    splits = [*SPLITS, *(name for name in (UNLABELLED, UNUSED) if name in store.splits)]
    models = collections.Counter(zip(store.categories, store.splits, strict=True))
    views: collections.Counter[str] = collections.Counter()
    for category, count in zip(store.categories, store.view_counts.tolist(), strict=True):
        views[category] += count
    counts = {
        name: [*(models[name, split] for split in splits), views[name]] for name in sorted(views)
    }
    rows = [[name, *map(str, row)] for name, row in counts.items()]
    totals = (str(sum(column)) for column in zip(*counts.values(), strict=True))
    table = format_rows([["category", *splits, "views"], *rows, ["all", *totals]])
    untested = [name for name in counts if not models[name, "test"]]
    if untested and len(untested) < len(counts):
        named = ", ".join(untested[:_SHOWN_PROBLEMS]) + ", ..." * (len(untested) > _SHOWN_PROBLEMS)
        table += f"\nNo test model is of {named}; --split_file sets the splits."
    return table


def format_problems(problems: Sequence[Problem], listed_in: Path) -> str:
    """Returns the number of problems of each outcome, and the first few of each."""
    lines = []
    for outcome in ("skipped", UNUSED, "kept"):
        if alike := [problem for problem in problems if problem.outcome == outcome]:
            models = len({problem[:2] for problem in alike})
            remarks = f", with {len(alike)} remarks" if len(alike) > models else ""
            lines.append(
                f"Models reported and {outcome}: {models}{remarks} (all are in {listed_in})"
            )
            lines += [f"  {p.category}/{p.id}: {p.reason}" for p in alike[:_SHOWN_PROBLEMS]]
    return "\n".join(lines)


def write_problems(path: Path, problems: Sequence[Problem]) -> None:
    """Writes the problems as CSV or, if there are none, removes an earlier list."""
    if problems:
        write_csv(path, Problem._fields, (map(as_text, problem) for problem in problems))
    else:
        path.unlink(missing_ok=True)
