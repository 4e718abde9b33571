"""Evaluates a method on a split, and writes the tables, the picture and the report."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

import ssl_net
from ssl_net.evaluation import examples, published, report
from ssl_net.evaluation.coverage import coverage_of
from ssl_net.evaluation.journal import Journal
from ssl_net.evaluation.methods import CloudSource
from ssl_net.evaluation.protocol import PAPER, Protocol
from ssl_net.evaluation.result_files import result_files
from ssl_net.evaluation.scoring import Scores, score_floor, score_method
from ssl_net.files.atomic import write_json, write_text
from ssl_net.files.tables import documents
from ssl_net.plots.panels import save_figure
from ssl_net.plots.results import draw_results
from ssl_net.plots.web_report import RANKS, report_page

BATCH_SIZE = 32


def evaluation_key(method: CloudSource, split: str, seed: int, protocol: Protocol = PAPER) -> str:
    """Returns a hash of all that the scores depend on."""
    identity = (ssl_net.__version__, method.identity, method.store.fingerprint, split, seed)
    # The default is left out, so that results from before there was a choice stay current.
    settings = () if protocol == PAPER else (protocol,)
    return hashlib.sha256(repr((*identity, *settings)).encode()).hexdigest()[:16]


def evaluate(
    method: CloudSource,
    split: str,
    out: Path,
    seed: int,
    batch_size: int = BATCH_SIZE,
    protocol: Protocol = PAPER,
    overwrite: bool = True,
) -> str:
    """Scores the method, writes all of `result_files.NAMES` or none, and returns the tables' text.

    Args:
        method: What gives the clouds, and the data set that they are for.
        split: `train`, `val`, `test` or `all`.
        out: The folder for the results.
        seed: The seed of the draw of predicted points.
        batch_size: How many views are scored at once, which changes only speed and memory.
        protocol: How the clouds are scored.
        overwrite: Whether any file of those names may be replaced. Pass False for a folder that
            a user named, and only unchanged results of this data, split and protocol are.
    """
    store, views = method.store, method.views_in(split)
    files = result_files(out, store, split, protocol, overwrite)
    files.check()
    out.mkdir(parents=True, exist_ok=True)
    key = evaluation_key(method, split, seed, protocol)
    journal = Journal(out, key)
    scores = score_method(method, views, seed, batch_size, journal, protocol)
    metrics: dict[str, Any] = {
        "weights": method.description,
        "data": store.describe(),
        "generated_data": store.is_generated,
        "source": store.source,
        "views_on_white": store.on_white,
        "split": split,
        "seed": seed,
        "key": key,
        **report.summarize(scores, score_floor(store, views, seed, protocol), protocol),
        "coverage": coverage_of(store, split, views),
    }
    obstacle = published.why_not_comparable(metrics, protocol)
    metrics["comparable_with_paper"] = obstacle is None
    tables = [report.score_table(metrics, protocol, method.why_no_pose, obstacle)]
    tables += [] if obstacle else published.paper_tables(metrics)
    texts = documents(tables)

    shown = _shown_examples(method, views, scores)
    medians = [trio[RANKS.index("median")] for _, trio in shown[1:]]
    title = f"{tables[0].title}\nThe median case of each category, with its CD times 100"
    source = "generated" if store.is_generated else store.source
    source += " on white" if store.on_white else ""
    with files.writing() as scratch:
        for suffix, text in texts.items():
            write_text(scratch[out / f"table.{suffix}"], text)
        save_figure(draw_results(medians, title), scratch[out / "results.png"])
        write_text(scratch[out / "report.html"], report_page(tables, shown))
        report.write_cases(scratch[out / "cases.csv"], scores, source, protocol)
        write_json(scratch[out / "metrics.json"], metrics)
    journal.remove()
    return texts["txt"].rstrip("\n")


def _shown_examples(
    method: CloudSource, views: np.ndarray, scores: Scores
) -> list[tuple[str, list]]:
    """Returns the best, median and worst case of the whole split, and then of each category."""
    cd = scores.columns["cd"]
    groups = [
        ("all categories", np.argsort(cd, kind="stable")),
        *examples.ranked_by_category(cd, scores.categories).items(),
    ]
    rows = np.concatenate([examples.best_median_worst(ranked) for _, ranked in groups])
    found = iter(examples.examples_of(method, views, scores, rows))
    return [(name, [next(found) for _ in RANKS]) for name, _ in groups]
