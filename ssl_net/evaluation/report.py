"""Scores as `metrics.json`, as a table, and as a CSV file of every case."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssl_net.evaluation import bootstrap
from ssl_net.evaluation.protocol import FSCORE_THRESHOLD, Case, category_mean
from ssl_net.evaluation.scoring import Scores
from ssl_net.files.tables import Table, as_text, write_csv

_SHAPE_FORMATS = {"cd": ".2f", "emd": ".2f", "fscore": ".3f"}
_POSE_FORMATS = {"rotation_degrees": ".1f", "translation": ".3f"}


def summarize(scores: Scores, floor: Scores) -> dict[str, Any]:
    """The figures of `metrics.json`."""
    categories = scores.categories
    counts = {
        name: {"models": int((floor.categories == name).sum()), "views": int(views)}
        for name, views in zip(*np.unique(categories, return_counts=True), strict=True)
    }

    def medians(rows: np.ndarray | slice) -> dict[str, float]:
        return {name: float(np.median(scores.columns[name][rows])) for name in _POSE_FORMATS}

    pose = None
    if "rotation_degrees" in scores.columns:
        by_category = {name: medians(categories == name) for name in counts}
        pose = {"median": medians(slice(None)), "categories": by_category}
    return {
        **_means(scores),
        "interval": _intervals(scores),
        "floor": _means(floor),
        "pose": pose,
        "counts": counts,
        "fscore_threshold": FSCORE_THRESHOLD,
    }


def _intervals(scores: Scores) -> dict[str, list[float]]:
    """Of the mean CD and EMD, were the models drawn again."""
    _, models = np.unique([case[:2] for case in scores.cases], axis=0, return_inverse=True)
    return {
        name: bootstrap.interval(scores.columns[name], models, scores.categories).tolist()
        for name in ("cd", "emd")
    }


def _means(scores: Scores) -> dict[str, Any]:
    categories = scores.categories

    def means(rows: np.ndarray | slice) -> dict[str, float]:
        return {
            name: category_mean(scores.columns[name][rows], categories[rows])
            for name in _SHAPE_FORMATS
        }

    by_category = {name: means(categories == name) for name in np.unique(categories)}
    return {"mean": means(slice(None)), "categories": by_category}


def score_table(metrics: dict[str, Any], why_no_pose: str | None, obstacle: str | None) -> Table:
    """`metrics.json` for people. `obstacle` is why it cannot stand beside the paper's figures."""
    floor, pose, counts = metrics["floor"], metrics["pose"], metrics["counts"]
    coverage = metrics["coverage"]

    def row(name: str, models: int, covered: dict | None, *figures: dict | None) -> list[str]:
        # Rounded down, so that only a whole benchmark reads 100%.
        cells = [name, str(models)]
        cells.append(f"{1000 * covered['models'] // covered['of'] / 10:.1f}%" if covered else "-")
        styles = (_SHAPE_FORMATS, _SHAPE_FORMATS, _POSE_FORMATS)
        for values, formats in zip(figures, styles, strict=True):
            cells += (
                [format(values[key], style) for key, style in formats.items()] if values else []
            )
        return cells

    header = [
        "category",
        "models",
        "coverage",
        "CD",
        "EMD",
        "F",
        "floor CD",
        "floor EMD",
        "floor F",
    ]
    rows = [header + (["rotation", "translation"] if pose else [])]
    for name, shape in metrics["categories"].items():
        figures = (shape, floor["categories"][name], pose and pose["categories"][name])
        rows.append(row(name, counts[name]["models"], coverage["categories"].get(name), *figures))
    models, views = (sum(count[key] for count in counts.values()) for key in ("models", "views"))
    totals = (metrics["mean"], floor["mean"], pose and pose["median"])
    rows.append(row("mean", models, coverage, *totals))

    title = [
        f"Weights: {metrics['weights']}",
        f"Data:    {metrics['data']}",
        f"Split:   {metrics['split']}, {views} views, seed {metrics['seed']}",
    ]
    notes = [
        f"CD and EMD are times 100. F is the F-score at {metrics['fscore_threshold']} of the "
        "longest side.",
        "The floor is the true surface, sampled again. The mean weighs categories equally.",
        "95% intervals of the mean, over models: CD {cd[0]:.2f} to {cd[1]:.2f}, "
        "EMD {emd[0]:.2f} to {emd[1]:.2f}.".format(**metrics["interval"]),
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
    return Table("\n".join(title), rows, notes, has_total=True)


def read_cases(path: Path, cases: Sequence[Case]) -> Scores | None:
    """The shape scores in `write_cases`' file of these cases, unless it is gone or was changed."""
    try:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        names = [(row["category"], row["id"], int(row["view"])) for row in rows]
        columns = {key: np.array([float(row[key]) for row in rows]) for key in _SHAPE_FORMATS}
    except (OSError, KeyError, ValueError, TypeError, csv.Error):
        return None
    expected = [(as_text(category), as_text(model_id), view) for category, model_id, view in cases]
    return Scores(cases, columns) if names == expected else None


def write_cases(path: Path, scores: Scores, source: str) -> None:
    """One row a view. `source` says where the shapes came from."""
    figures = zip(*scores.columns.values(), strict=True)
    rows = (
        [as_text(category), as_text(model_id), view, *(f"{value:.6g}" for value in values), source]
        for (category, model_id, view), values in zip(scores.cases, figures, strict=True)
    )
    write_csv(path, ["category", "id", "view", *scores.columns, "source"], rows)
