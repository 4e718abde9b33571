import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import ssl_net

from ssl_net.data.sources.shapenet import choy
from ssl_net.data.store import SHAPENET, Model, Views, write_store
from ssl_net.evaluation import published
from ssl_net.files.tables import Table

AWKWARD = "[a]|_b_ & 5% <script>$x^2$ \\input{y}"
LAST_ID = "f" * 32


def test_table_2_adds_up_and_agrees_with_table_3():
    categories = [figures for name, figures in published.TABLE_2.items() if name != "mean"]
    assert published.TABLE_2.keys() == {*choy.TEST_MODELS, "mean"}
    assert sum(choy.TEST_MODELS.values()) == 8762
    for column, key in enumerate(("emd", "cd")):
        means = published.TABLE_2["mean"][key]
        assert np.abs(np.mean([row[key] for row in categories], axis=0) - means).max() < 0.01
        assert tuple(published.TABLE_3[name][column] for name in published.TABLE_2_METHODS) == means


def like_shapenet(store, ids, **options):
    """x.h5, of the store's test models under these ids, and their true clouds as predictions."""
    models = []
    for model, model_id in zip(store.models_in("test"), ids, strict=True):
        row, view = np.array([model]), store.first_views[[model]]
        views = Views(store.pngs(view), *store.poses(view), np.ones(1))
        category, cloud = store.categories[model], store.clouds(row)[0]
        models.append(Model(category, model_id, "test", cloud, store.truths(row)[0], views))
        synset = next(key for key in choy._SYNSETS if choy.named((key, ""))[0] == category)
        Path("clouds", synset, model_id).mkdir(parents=True)
        np.save(Path("clouds", synset, model_id, "00.npy"), cloud)
    write_store(Path("x.h5"), models, SHAPENET, **options)


def evaluated():
    ssl_net("evaluate", "--predictions=clouds", "--data=x.h5", "--out=out")
    return json.loads(Path("out/metrics.json").read_text())


def test_the_whole_test_split_stands_beside_the_published_figures(store, monkeypatch):
    monkeypatch.setattr(choy, "TEST_MODELS", dict.fromkeys(choy.TEST_MODELS, 1))
    like_shapenet(store, [LAST_ID] * 13)
    metrics = evaluated()
    assert metrics["comparable_with_paper"]
    chair = [
        "chair",
        "14.32",
        "6.39",
        "6.41",
        "5.93",
        f"{metrics['categories']['chair']['cd']:.2f}",
    ]
    mean = ["scored here", *(f"{metrics['mean'][key]:.2f}" for key in ("emd", "cd"))]
    for name, gap in (("table.txt", " +"), ("table.md", r" \| "), ("table.tex", " & ")):
        for row in (chair, mean):
            assert re.search(gap.join(row), Path("out", name).read_text())
    assert "<td>Pixel2Mesh</td><td>13.80</td>" in Path("out/report.html").read_text()


def test_a_part_of_shapenet_is_counted_against_all_of_it(store):
    like_shapenet(store, ["0" * 32] + [LAST_ID] * 12)
    coverage = evaluated()["coverage"]
    assert (coverage["models"], coverage["of"], coverage["strangers"]) == (12, 8762, 1)
    assert coverage["categories"]["chair"] == {"models": 1, "of": 1356}
    assert "PSG-Net" not in Path("out/table.txt").read_text()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"coverage": {"models": 8674, "of": 8762, "strangers": 0}}, "under 99%"),
        ({"coverage": {"models": 8762, "of": 8762, "strangers": 2}}, "not in Choy's test split"),
        ({"source": "meshes"}, "not ShapeNet"),
        ({"source": "shapenet-meshes"}, "not 3D-R2N2's renderings"),
        ({"views_on_white": True}, "on white"),
        ({"split": "val"}, "not the test split"),
    ],
)
def test_only_the_papers_benchmark_is_compared_with_it(change, words):
    coverage = {"models": 8675, "of": 8762, "strangers": 0}
    metrics = {"source": SHAPENET, "views_on_white": False, "split": "test", "coverage": coverage}
    obstacle = published.why_not_comparable(metrics | change)
    assert words in obstacle if words else obstacle is None


def test_names_stay_text_in_markdown_and_latex():
    table = Table("", [["name", "CD"], [AWKWARD, "1"], ["two\nlines_in_one", "2"]])
    assert table.markdown().splitlines()[2:] == [
        r"| \[a\]\|\_b\_ \& 5% \<script\>\$x^2\$ \\input{y} | 1 |",
        "| two lines_in_one | 2 |",
    ]
    assert (
        r"{[}a]\textbar{}\_b\_ \& 5\% \textless{}script\textgreater{}\$x\textasciicircum{}2\$ "
        r"\textbackslash{}input\{y\} & 1 \\"
    ) in table.latex()
