"""Builds a study's tables from the content of its JSON file, without importing TensorFlow."""

import statistics
from typing import Any

from scipy import stats

from ssl_net.files.tables import Table


def study_tables(findings: dict[str, Any]) -> list[Table]:
    """Returns tables of the methods' scores and, if any were compared, of their differences."""
    rows = [["method", "CD", "CD of each seed", "EMD", "F"]]
    for method in findings["methods"].values():
        cd, emd, fscore = method["cd"], method["emd"], method["fscore"]
        cells = [f"{cd['mean']:.2f}", _seeds(cd, ".2f"), f"{emd['mean']:.2f}"]
        rows.append([method["label"], *cells, f"{fscore['mean']:.3f}"])
    tables = [Table(heading(findings), rows)]

    rows = [["difference", "CD", "CD of each seed", "verdict", "EMD", "verdict"]]
    for pair in findings["differences"]:
        cd, emd = pair["cd"], pair["emd"]
        cells = [_with_interval(cd), _seeds(cd, "+.2f"), verdict(cd)]
        rows.append([pair["label"], *cells, _with_interval(emd), verdict(emd)])
    note = (
        "Below zero is better. Intervals are 95%, from a bootstrap paired over models. "
        "A verdict needs both that interval and a 95% t-interval over the seeds to leave out zero."
    )
    return tables + ([Table("", rows, [note])] if findings["differences"] else [])


def silhouette_tables(findings: dict[str, Any]) -> list[Table]:
    """Returns the tables for the results of `experiments/check_silhouettes.py`."""
    title = "Weights: {weights}\nData:    {data}\nSplit:   {split}".format(**findings)
    overlaps = [[name, f"{value:.3f}"] for name, value in findings["overlaps"].items()]
    norms = [[name, f"{value:.3g}"] for name, value in findings["norms"].items()]
    cosines = findings["cosines"]
    ways = list(next(iter(cosines.values())))
    rows = [[pair, *(f"{cosines[pair][way]:+.2f}" for way in ways)] for pair in cosines]
    return [
        Table(title, [["silhouette", "IoU with the true one"], *overlaps]),
        Table("", [["mean cosine between gradients", *ways], *rows]),
        Table("", [["network", "norm of Eq. 8's gradient on one batch"], *norms]),
    ]


def tables_of(findings: dict[str, Any]) -> list[Table]:
    """Returns the tables for the JSON file of either a study or the silhouette check."""
    return (silhouette_tables if findings["study"] == "silhouettes" else study_tables)(findings)


def heading(findings: dict[str, Any]) -> str:
    """Returns the heading that says what was trained, and what it was scored on."""
    seeds = ", ".join(map(str, findings["seeds"]))
    return (
        f"Weights: preset {findings['preset']} at {100 * findings['schedule']:g}% of its schedule, "
        f"seed{'s' * (len(findings['seeds']) > 1)} {seeds}\n"
        f"Data:    {findings['data']}\n"
        f"Split:   {findings['split']}, {findings['models']} models, by the paper's protocol"
    )


def verdict(difference: dict[str, Any]) -> str:
    """Judges a difference in a lower-is-better score: better, worse, within noise or one seed.

    The interval holds for the weights that were trained. The seeds say whether others would agree.
    """
    (low, high), seeds = difference["interval"], difference["seeds"]
    if len(seeds) == 1:
        return "one seed"
    margin = stats.t.ppf(0.975, len(seeds) - 1) * statistics.stdev(seeds) / len(seeds) ** 0.5
    mean = statistics.mean(seeds)
    # An interval of no width comes from too few models to resample.
    if low == high or min(low, mean - margin) <= 0 <= max(high, mean + margin):
        return "within noise"
    return "better" if high < 0 else "worse"


def _with_interval(figure: dict[str, Any]) -> str:
    low, high = figure["interval"]
    return f"{figure['mean']:+.2f} ({low:+.2f} to {high:+.2f})"


def _seeds(figure: dict[str, Any], style: str) -> str:
    return " ".join(format(value, style) for value in figure["seeds"])
