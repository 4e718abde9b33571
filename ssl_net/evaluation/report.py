"""Turns scores into the content of `metrics.json`, a table, and a CSV file of every case."""

import csv
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_net.evaluation import bootstrap
from ssl_net.evaluation.metrics import DEFAULT_THRESHOLDS, METRICS
from ssl_net.evaluation.protocol import PAPER, Case, Protocol, category_mean
from ssl_net.evaluation.scoring import Scores
from ssl_net.files.tables import Table, as_text, write_csv
from ssl_net.settings import SCORED_POINTS

_POSE_FORMATS = {"rotation_degrees": ".1f", "translation": ".3f"}
# With more columns than this, the floor moves from the table into a note.
_MOST_FLOOR_COLUMNS = 3


def summarize(scores: Scores, floor: Scores | None, protocol: Protocol = PAPER) -> dict[str, Any]:
    """Returns the means, intervals and counts of `metrics.json`, with the protocol's settings."""
    categories = scores.categories
    _, models = np.unique([case[:2] for case in scores.cases], axis=0, return_inverse=True)
    counts = {
        name: {"models": len(np.unique(models[categories == name])), "views": int(views)}
        for name, views in zip(*np.unique(categories, return_counts=True), strict=True)
    }

    def medians(rows: np.ndarray | slice) -> dict[str, float]:
        return {name: float(np.median(scores.columns[name][rows])) for name in _POSE_FORMATS}

    pose = None
    if "rotation_degrees" in scores.columns:
        by_category = {name: medians(categories == name) for name in counts}
        pose = {"median": medians(slice(None)), "categories": by_category}
    intervals = {
        column.key: bootstrap.interval(scores.columns[column.key], models, categories).tolist()
        for column in protocol.columns
        if not column.threshold
    }
    has_plain_fscore = protocol.thresholds == DEFAULT_THRESHOLDS
    return {
        **_means(scores, protocol),
        "interval": intervals,
        "small_split": bootstrap.is_too_small([count["models"] for count in counts.values()]),
        "floor": _means(floor, protocol) if floor else None,
        "pose": pose,
        "counts": counts,
        "fscore_threshold": protocol.thresholds[0] if has_plain_fscore else None,
        "protocol": {
            "name": protocol.name,
            "follows_paper": protocol.follows_paper,
            **dataclasses.asdict(protocol),
        },
    }


def _means(scores: Scores, protocol: Protocol) -> dict[str, Any]:
    categories = scores.categories

    def means(rows: np.ndarray | slice) -> dict[str, float]:
        return {
            column.key: category_mean(scores.columns[column.key][rows], categories[rows])
            for column in protocol.columns
        }

    by_category = {name: means(categories == name) for name in np.unique(categories)}
    return {"mean": means(slice(None)), "categories": by_category}


def score_table(
    metrics: dict[str, Any], protocol: Protocol, why_no_pose: str | None, obstacle: str | None
) -> Table:
    """Returns `metrics.json` as a table. `obstacle` is why the paper's tables are not shown."""
    columns, counts, coverage = protocol.columns, metrics["counts"], metrics["coverage"]
    floor = metrics["floor"] if len(columns) <= _MOST_FLOOR_COLUMNS else None
    pose = metrics["pose"]

    def row(category: str | None) -> list[str]:
        """Returns a category's cells or, for None, those of the whole split."""

        def of(part: dict[str, Any], whole: str = "mean") -> dict[str, float]:
            return part[whole] if category is None else part["categories"][category]

        covered = coverage if category is None else coverage["categories"].get(category)
        cells = [
            category or "mean",
            str(models if category is None else counts[category]["models"]),
        ]
        # Rounded down, so that only a whole benchmark reads 100%.
        cells.append(f"{1000 * covered['models'] // covered['of'] / 10:.1f}%" if covered else "-")
        for part in filter(None, (metrics, floor)):
            cells += [column.format(of(part)[column.key]) for column in columns]
        if pose:
            cells += [format(of(pose, "median")[key], form) for key, form in _POSE_FORMATS.items()]
        return cells

    models, views = (sum(count[key] for count in counts.values()) for key in ("models", "views"))
    header = ["category", "models", "coverage", *(column.heading for column in columns)]
    header += [f"floor {column.heading}" for column in columns if floor]
    header += ["rotation", "translation"] if pose else []
    title = [
        f"Weights:  {metrics['weights']}",
        f"Data:     {metrics['data']}",
        f"Split:    {metrics['split']}, {views} views, seed {metrics['seed']}",
        f"Protocol: {protocol.describe()}",
    ]
    notes = [
        *_metric_notes(protocol),
        _floor_note(metrics["floor"], protocol),
        _interval_note(metrics, protocol, models),
        f"There is no pose error: {why_no_pose}."
        if why_no_pose
        else "Pose errors are medians over views: degrees, and shares of the object's diagonal.",
        f"Coverage is the share of the split's {coverage['of']:,} models scored in every view.",
    ]
    if absent := [name for name in coverage["categories"] if name not in counts]:
        notes.append(
            f"Nothing was scored of these, which the mean leaves out: {', '.join(absent)}."
        )
    if obstacle:
        notes.append(f"There is no comparison with the paper's Tables 2 and 3: {obstacle}.")
    return Table("\n".join(title), [header, *map(row, [*counts, None])], notes, has_total=True)


def _metric_notes(protocol: Protocol) -> list[str]:
    notes = [
        f"{heading} is {definition}{f', times {scale}' if scale != 1 else ''}."
        for heading, scale, definition in (METRICS[name] for name in protocol.metrics)
    ]
    if any(column.threshold for column in protocol.columns):
        thresholds = " or ".join(f"{threshold:.15g}" for threshold in protocol.thresholds)
        notes.append(f"A point counts as near a cloud within {thresholds} of the longest side.")
    return notes


def _floor_note(floor: dict[str, Any] | None, protocol: Protocol) -> str:
    if floor is None:
        return (
            f"There is no floor: above {SCORED_POINTS} points, the data set has only one sample "
            "of each surface."
        )
    means = ", ".join(f"{c.heading} {c.format(floor['mean'][c.key])}" for c in protocol.columns)
    is_in_table = len(protocol.columns) <= _MOST_FLOOR_COLUMNS
    return f"The floor is the true surface, sampled again{'' if is_in_table else f': {means}'}."


def _interval_note(metrics: dict[str, Any], protocol: Protocol, models: int) -> str:
    spans = ", ".join(
        f"{column.heading} {' to '.join(map(column.format, metrics['interval'][column.key]))}"
        for column in protocol.columns
        if column.key in metrics["interval"]
    )
    note = f"The mean weighs categories equally. Its 95% intervals, over models: {spans}."
    if metrics["small_split"]:
        fewest = min(count["models"] for count in metrics["counts"].values())
        note += (
            f" The split is too small to trust them: it has {models} model{'s' * (models != 1)}, "
            f"with {fewest} in its smallest category."
        )
    return note


def read_cases(path: Path, cases: Sequence[Case], protocol: Protocol = PAPER) -> Scores | None:
    """Returns the shape scores that `write_cases` wrote, or None unless they are of these cases."""
    try:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        names = [(row["category"], row["id"], int(row["view"])) for row in rows]
        keys = [column.key for column in protocol.columns]
        columns = {key: np.array([float(row[key]) for row in rows]) for key in keys}
    except (OSError, KeyError, ValueError, TypeError, csv.Error):
        return None
    expected = [(as_text(category), as_text(model_id), view) for category, model_id, view in cases]
    return Scores(cases, columns) if names == expected else None


def write_cases(path: Path, scores: Scores, source: str, protocol: Protocol = PAPER) -> None:
    """Writes a CSV file with a row for each view. `source` says where the shapes came from."""
    labels = [source, protocol.name]
    values = zip(*scores.columns.values(), strict=True)
    rows = (
        [as_text(category), as_text(model_id), view, *(f"{value:.6g}" for value in row), *labels]
        for (category, model_id, view), row in zip(scores.cases, values, strict=True)
    )
    write_csv(path, ["category", "id", "view", *scores.columns, "source", "protocol"], rows)
