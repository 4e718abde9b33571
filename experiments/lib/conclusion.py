"""Scores a study's trained methods, and writes everything that comes of it."""

from collections.abc import Sequence
from pathlib import Path

from lib.category_plot import draw_by_category
from lib.designs import Design
from lib.figures import side_by_side
from lib.findings import findings_of
from lib.study import Study
from lib.study_tables import heading, study_tables
from ssl_net.files.atomic import write_json
from ssl_net.files.tables import write_tables
from ssl_net.plots.panels import save_for_print


def conclude(design: Design, study: Study, names: Sequence[str], stem: Path) -> str:
    """Writes `<stem>.*`, `<stem>-scores.*` and `<stem>-clouds.*`, and returns the tables."""
    scores = {name: [study.scores(name, seed) for seed in study.seeds] for name in names}
    findings = findings_of(design, study, scores)
    title = heading(findings)
    write_json(Path(f"{stem}.json"), findings)
    text = write_tables(stem.parent, stem.name, study_tables(findings))

    means = {
        f"{metric.upper()} times 100": {
            method["label"]: (method[metric]["categories"], method[metric]["mean"])
            for method in findings["methods"].values()
        }
        for metric in ("cd", "emd")
    }
    save_for_print(draw_by_category(means, title), Path(f"{stem}-scores"))
    seed = study.seeds[0]
    methods = {study.label_of(name): (study.method(name, seed), scores[name][0]) for name in names}
    title += f"; each category's median view over all the methods, with seed {seed}"
    save_for_print(side_by_side(methods, study.split, title), Path(f"{stem}-clouds"))
    return text
