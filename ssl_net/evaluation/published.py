"""Holds the paper's Tables 2 and 3, and decides when a result may stand beside them."""

from typing import Any

from ssl_net.data.store import SHAPENET, SHAPENET_MESHES
from ssl_net.evaluation.protocol import PAPER, Protocol
from ssl_net.files.tables import Table

LEAST_COVERAGE = 0.99

TABLE_2_METHODS = ("3D-R2N2", "PSG-Net", "3D-LMNet", "SSL-Net")
TABLE_2 = {
    "plane": {"emd": (6.06, 6.38, 4.77, 4.73), "cd": (8.95, 3.74, 3.34, 3.25)},
    "bench": {"emd": (11.36, 5.88, 4.99, 4.91), "cd": (18.91, 4.63, 4.55, 4.30)},
    "cabinet": {"emd": (25.2, 6.04, 6.35, 6.21), "cd": (7.35, 6.98, 6.09, 5.15)},
    "car": {"emd": (16.7, 4.87, 4.10, 4.07), "cd": (8.45, 5.20, 4.55, 3.78)},
    "chair": {"emd": (14.66, 9.63, 8.02, 7.87), "cd": (14.32, 6.39, 6.41, 5.93)},
    "lamp": {"emd": (14.24, 16.17, 15.80, 13.92), "cd": (40.09, 6.33, 7.10, 7.55)},
    "monitor": {"emd": (16.67, 7.59, 7.13, 7.10), "cd": (17.07, 6.15, 6.40, 6.6)},
    "firearm": {"emd": (6.88, 8.48, 6.08, 5.59), "cd": (9.93, 2.91, 2.75, 2.77)},
    "couch": {"emd": (21.14, 7.42, 5.65, 5.66), "cd": (11.35, 6.98, 5.85, 5.23)},
    "speaker": {"emd": (27.32, 8.70, 9.15, 8.72), "cd": (15.07, 8.75, 8.10, 7.36)},
    "table": {"emd": (16.41, 8.40, 7.82, 8.04), "cd": (11.16, 6.00, 6.05, 5.37)},
    "cellphone": {"emd": (9.12, 5.07, 5.43, 5.39), "cd": (11.37, 4.56, 4.63, 3.96)},
    "watercraft": {"emd": (9.35, 6.18, 5.68, 5.66), "cd": (12.15, 4.38, 4.37, 4.48)},
    "mean": {"emd": (15.01, 7.75, 7.00, 6.76), "cd": (14.32, 5.62, 5.40, 5.06)},
}
# Each method's mean EMD and CD.
TABLE_3 = {
    "N3MR": (133.86, 26.29),
    "3D-R2N2": (15.01, 14.32),
    "3D-PT-Generation": (None, 6.29),
    "Pixel2Mesh": (13.8, 5.91),
    "PSG-Net": (7.75, 5.62),
    "3D-LMNet": (7.00, 5.40),
    "3D-PSRNet": (7.29, 5.26),
    "AtlasNet": (None, 5.11),
    "SSL-Net": (6.76, 5.06),
}

_OURS = "scored here"
_SOURCE = "All but the figures scored here are as published by Sun et al. (2019)."
_CAVEATS = {
    "cd": "3D-LMNet's code undoes ICP inexactly, which adds about 0.5 to a poor prediction's CD.",
    "emd": "Our EMD is exact, and reads about 2% lower than 3D-LMNet's on the same clouds.",
}


def why_not_comparable(metrics: dict[str, Any], protocol: Protocol = PAPER) -> str | None:
    """Returns what keeps a `metrics.json` from standing beside the published tables, or None."""
    coverage = metrics["coverage"]
    if not protocol.follows_paper:
        return "the protocol is not the paper's"
    if "emd" not in protocol.metrics:
        return "EMD was not scored"
    if metrics["source"] == SHAPENET_MESHES:
        return "the views are not 3D-R2N2's renderings"
    if metrics["source"] != SHAPENET:
        return "the data is not ShapeNet"
    if metrics["views_on_white"]:
        return "the views are on white, without the silhouettes of 3D-R2N2's renderings"
    if metrics["split"] != "test":
        return "this is not the test split"
    if coverage["strangers"]:
        return f"{coverage['strangers']} of the models are not in Choy's test split"
    if coverage["models"] < LEAST_COVERAGE * coverage["of"]:
        return (
            f"{coverage['models']:,} of ShapeNet's {coverage['of']:,} test models were scored "
            f"in every view, which is under {LEAST_COVERAGE:.0%}"
        )
    return None


def paper_tables(metrics: dict[str, Any]) -> list[Table]:
    """Returns Table 2 for CD and for EMD, and Table 3, each with our scores added."""
    ours = {**metrics["categories"], "mean": metrics["mean"]}
    tables = []
    for key, caveat in _CAVEATS.items():
        rows = [
            [name, *map(_cell, (*published[key], ours[name][key]))]
            for name, published in TABLE_2.items()
        ]
        header = ["category", *TABLE_2_METHODS, _OURS]
        title = f"{key.upper()} times 100, beside the paper's Table 2\nProtocol: {PAPER.describe()}"
        tables.append(Table(title, [header, *rows], [_SOURCE, caveat], has_total=True))

    means = {**TABLE_3, _OURS: (metrics["mean"]["emd"], metrics["mean"]["cd"])}
    rows = [[name, *map(_cell, values)] for name, values in means.items()]
    mixed = "They mix protocols: Pixel2Mesh's CD has the digits of one under another metric."
    notes = [_SOURCE, mixed, *_CAVEATS.values()]
    title = f"Means times 100, beside the paper's Table 3\nOur protocol: {PAPER.describe()}"
    return [*tables, Table(title, [["method", "EMD", "CD"], *rows], notes, has_total=True)]


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
