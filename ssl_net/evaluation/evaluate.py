"""Evaluates a run, and writes everything that comes of it."""

from pathlib import Path

import numpy as np

from ssl_net.data.batches import plain_batches
from ssl_net.data.store import PIX3D, Store
from ssl_net.evaluation import report
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.scoring import Scores, score_floor, score_model
from ssl_net.files.atomic import replacing, write_json
from ssl_net.plots.results import Example, draw_results
from ssl_net.runs.chain import Chain

_MOST_EXAMPLES = 15


def evaluate(chain: Chain, store: Store, split: str, out: Path, seed: int, batch_size: int) -> str:
    """Writes `metrics.json`, `cases.csv`, `table.txt` and `results.png`, and returns the table."""
    store.models_in(split)
    out.mkdir(parents=True, exist_ok=True)
    has_pose = any("pose_layer" in record.phase.learns for record in chain.records)
    has_pose = has_pose and store.source != PIX3D
    weights = [record.best_weights for record in chain.records]
    journal = Journal(out, [chain.run.start, weights, store.fingerprint, split, seed])
    try:
        scores = score_model(chain.model, store, split, seed, batch_size, has_pose, journal)
    finally:
        journal.save()
    metrics = {
        "weights": chain.describe(),
        "data": store.describe(),
        "generated_data": store.is_generated,
        "source": store.source,
        "views_on_white": store.on_white,
        "split": split,
        "seed": seed,
        **report.summarize(scores, score_floor(store, split, seed)),
    }
    table = report.format_table(metrics)
    title = (
        f"Weights: {metrics['weights']}\nData: {metrics['data']}\nMedian cases of the {split} split"
    )
    figure = draw_results(_median_examples(chain, store, split, scores), title)

    with replacing(out / "results.png") as scratch:
        figure.savefig(scratch, format="png")
    with replacing(out / "table.txt") as scratch:
        scratch.write_text(table + "\n", encoding="utf-8")
    source = "generated" if store.is_generated else store.source
    report.write_cases(
        out / "cases.csv", scores, f"{source} on white" if store.on_white else source
    )
    write_json(out / "metrics.json", metrics)
    journal.remove()
    return table


def _median_examples(chain: Chain, store: Store, split: str, scores: Scores) -> list[Example]:
    """The view with the median CD in each category, so that the picture does not flatter."""
    categories, cd = scores.categories, scores.columns["cd"]
    ranked = np.argsort(cd, kind="stable")
    members = [ranked[categories[ranked] == name] for name in np.unique(categories)]
    chosen = [rows[len(rows) // 2] for rows in members[:_MOST_EXAMPLES]]
    views = store.views_of(store.models_in(split))[chosen]
    (batch,) = plain_batches(store, views, len(views))
    parts = (batch.pictures, chain.model(batch.pictures).points, batch.clouds, batch.rotations)
    return [
        Example(f"{categories[row]}, CD {cd[row]:.1f}", *(part[index].numpy() for part in parts))
        for index, row in enumerate(chosen)
    ]
