"""Evaluates a method, and writes everything that comes of it."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

import ssl_net
from ssl_net.evaluation import examples, published, report
from ssl_net.evaluation.coverage import coverage_of
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.methods import Method
from ssl_net.evaluation.scoring import Scores, score_floor, score_method
from ssl_net.files.atomic import write_json, write_text
from ssl_net.files.tables import write_tables
from ssl_net.plots.panels import save_figure
from ssl_net.plots.results import draw_results
from ssl_net.plots.web_report import RANKS, report_page

BATCH_SIZE = 32


def evaluation_key(method: Method, split: str, seed: int) -> str:
    """Hashes all that the scores depend on."""
    identity = (ssl_net.__version__, method.identity, method.store.fingerprint, split, seed)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


def evaluate(method: Method, split: str, out: Path, seed: int, batch_size: int = BATCH_SIZE) -> str:
    """Writes the files that `docs/metric.md` lists, `metrics.json` last, and returns the tables."""
    store, views = method.store, method.views_in(split)
    out.mkdir(parents=True, exist_ok=True)
    key = evaluation_key(method, split, seed)
    journal = Journal(out, key)
    scores = score_method(method, views, seed, batch_size, journal)
    metrics: dict[str, Any] = {
        "weights": method.description,
        "data": store.describe(),
        "generated_data": store.is_generated,
        "source": store.source,
        "views_on_white": store.on_white,
        "split": split,
        "seed": seed,
        "key": key,
        **report.summarize(scores, score_floor(store, views, seed)),
        "coverage": coverage_of(store, split, views),
    }
    obstacle = published.why_not_comparable(metrics)
    metrics["comparable_with_paper"] = obstacle is None
    tables = [report.score_table(metrics, method.why_no_pose, obstacle)]
    tables += [] if obstacle else published.paper_tables(metrics)
    shown = _shown_examples(method, views, scores)

    # Earlier figures must not vouch for files that are only partly replaced.
    (out / "metrics.json").unlink(missing_ok=True)
    medians = [trio[RANKS.index("median")] for _, trio in shown[1:]]
    title = f"{tables[0].title}\nThe median case of each category"
    save_figure(draw_results(medians, title), out / "results.png")
    write_text(out / "report.html", report_page(tables, shown))
    text = write_tables(out, "table", tables)
    source = "generated" if store.is_generated else store.source
    report.write_cases(
        out / "cases.csv", scores, f"{source} on white" if store.on_white else source
    )
    write_json(out / "metrics.json", metrics)
    journal.remove()
    return text


def _shown_examples(method: Method, views: np.ndarray, scores: Scores) -> list[tuple[str, list]]:
    """The best, median and worst case of all, and then of each category."""
    cd = scores.columns["cd"]
    groups = [
        ("all categories", np.argsort(cd, kind="stable")),
        *examples.ranked_by_category(cd, scores.categories).items(),
    ]
    rows = np.concatenate([examples.best_median_worst(ranked) for _, ranked in groups])
    found = iter(examples.examples_of(method, views, scores, rows))
    return [(name, [next(found) for _ in RANKS]) for name, _ in groups]
