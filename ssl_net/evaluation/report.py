"""Scores as `metrics.json`, as a table for the terminal, and as a CSV file of every case."""

from pathlib import Path
from typing import Any

import numpy as np

from ssl_net.data.store import PIX3D
from ssl_net.evaluation.protocol import FSCORE_THRESHOLD, category_mean
from ssl_net.evaluation.scoring import Scores
from ssl_net.files.tables import as_text, format_rows, write_csv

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
        "floor": _means(floor),
        "pose": pose,
        "counts": counts,
        "fscore_threshold": FSCORE_THRESHOLD,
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


def format_table(metrics: dict[str, Any]) -> str:
    """`metrics.json` for people to read."""
    floor, pose, counts = metrics["floor"], metrics["pose"], metrics["counts"]

    def row(name: str, models: int, shape: dict, best: dict, errors: dict | None) -> list[str]:
        cells = [name, str(models)]
        for figures in (shape, best):
            cells += [format(figures[key], style) for key, style in _SHAPE_FORMATS.items()]
        if errors:
            cells += [format(errors[key], style) for key, style in _POSE_FORMATS.items()]
        return cells

    header = ["category", "models", "CD", "EMD", "F", "floor CD", "floor EMD", "floor F"]
    rows = [header + (["rotation", "translation"] if pose else [])]
    for name, shape in metrics["categories"].items():
        errors = pose and pose["categories"][name]
        rows.append(row(name, counts[name]["models"], shape, floor["categories"][name], errors))
    models, views = (sum(count[key] for count in counts.values()) for key in ("models", "views"))
    rows.append(row("mean", models, metrics["mean"], floor["mean"], pose and pose["median"]))

    is_photographed = metrics["source"] == PIX3D
    no_pose = "a crop has no camera" if is_photographed else "the pose net learns in stage 3"
    return "\n".join(
        [
            f"Weights: {metrics['weights']}",
            f"Data:    {metrics['data']}",
            f"Split:   {metrics['split']}, {views} views, seed {metrics['seed']}",
            "",
            format_rows(rows),
            "",
            f"CD and EMD are times 100. F is the F-score at {metrics['fscore_threshold']} of the "
            "longest side.",
            "The floor is the true surface, sampled again. The mean weighs categories equally.",
            "Pose errors are medians over views: degrees, and shares of the object's diagonal."
            if pose
            else f"There is no pose error: {no_pose}.",
        ]
    )


def write_cases(path: Path, scores: Scores, source: str) -> None:
    """One row a view. `source` says where the shapes came from."""
    figures = zip(*scores.columns.values(), strict=True)
    rows = (
        [as_text(category), as_text(model_id), view, *(f"{value:.6g}" for value in values), source]
        for (category, model_id, view), values in zip(scores.cases, figures, strict=True)
    )
    write_csv(path, ["category", "id", "view", *scores.columns, "source"], rows)
