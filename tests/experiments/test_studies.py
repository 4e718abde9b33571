import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import prepared, record, twins

from lib import designs, retrieval
from lib import study as study_module
from lib.study_command import study_command
from lib.study_tables import tables_of, verdict
from ssl_net import models
from ssl_net.commands.runner import run_command
from ssl_net.evaluation import bootstrap, protocol
from ssl_net.geometry.frames import to_unit_side

CLONE = Path(__file__).resolve().parents[2]


def study(design, *flags):
    run_command("study", study_command("", design), [*flags, "--run_dir=study"])
    return json.loads(Path("study", f"{design.name}.json").read_text())


def test_a_study_shares_phases_resumes_and_compares_what_evaluation_wrote(data, monkeypatch):
    tiny = models.PRESETS["quick"].adjusted({"steps": 4, "batch_size": 4})
    monkeypatch.setitem(models.PRESETS, "small", tiny)
    flags = (f"--data={data}", "--schedule=0.5", "--seeds=1", "--methods=stage_1,chamfer_only")
    findings = study(designs.ABLATION, *flags)

    runs = [Path("study/seed-1", name) for name in ("chamfer_only", "stage_1")]
    assert record("image_to_features", runs[0]) == record("image_to_features", runs[1])
    assert record("joint", runs[0]).step == 2
    assert not Path(".last_run").exists()
    first, second = (json.loads((run / "eval-test/metrics.json").read_text()) for run in runs)
    (difference,) = findings["differences"]
    for key in ("cd", "emd"):
        assert_allclose(findings["methods"]["stage_1"][key]["mean"], second["mean"][key], atol=1e-3)
        assert_allclose(
            difference[key]["mean"], first["mean"][key] - second["mean"][key], atol=1e-3
        )
    assert tables_of(findings)[1].markdown() in Path("study/ablation.md").read_text()
    for name in ("scores", "clouds"):
        assert np.asarray(Image.open(f"study/ablation-{name}.png")).std() > 10
        assert Path(f"study/ablation-{name}.pdf").read_bytes().startswith(b"%PDF")

    evaluated, evaluate = [], study_module.evaluate
    monkeypatch.setattr(study_module, "evaluate", lambda *a: (evaluated.append(a[2]), evaluate(*a)))
    (runs[0] / "eval-test/cases.csv").write_text("category,id,view,cd,emd,fscore\n")
    assert study(designs.ABLATION, *flags) == findings
    assert evaluated == [runs[0] / "eval-test"]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--schedule=0", "--schedule must be"),
        ("--schedule=nan", "--schedule must be"),
        ("--seeds=a", "whole numbers"),
        ("--methods=oracle", "--methods takes some of full,"),
        ("--preset=small+stage_1", "takes no variant"),
        ("--init_from=nowhere", "not a run folder"),
    ],
)
def test_a_study_refuses_bad_flags_before_it_trains(data, flag, words):
    with pytest.raises(SystemExit, match=words):
        study(designs.ABLATION, f"--data={data}", flag)
    assert not Path("study").exists()


def test_the_baselines_choose_as_a_plain_search_does(monkeypatch):
    monkeypatch.setattr(retrieval, "_ROWS_AT_ONCE", 16)
    with prepared("--procedural=78", "--views=1") as store:
        training, tested = store.models_in("train"), store.models_in("test")[:4]
        shapes = to_unit_side(store.truths(np.arange(len(store.ids))))

        def nearest(candidates, targets):
            sums = [sum(twins.chamfer(shapes[a], shapes[b]) for b in targets) for a in candidates]
            return candidates[np.argmin(sums)]

        kin = [training[store.categories[training] == store.categories[m]] for m in tested]
        assert_array_equal(retrieval.Medoid(store).choose(tested), [nearest(k, k) for k in kin])
        assert_array_equal(retrieval.NearestSilhouette(store).choose(training), training)
        best = [nearest(training, [model]) for model in tested]
        assert_array_equal(retrieval.Oracle(store).choose(tested), best)
        monkeypatch.setattr(retrieval, "MOST_COMPARED", 8)
        assert_array_equal(retrieval.Oracle(store).choose(tested), best)


def test_the_interval_covers_the_truth_though_views_of_a_model_are_alike(monkeypatch):
    monkeypatch.setattr(bootstrap, "_RESAMPLES", 500)
    rng, sizes = np.random.default_rng(0), [10, 6, 44, 7, 6, 22]
    models = np.repeat(np.arange(sum(sizes)), 8)
    categories = np.repeat(np.arange(6), sizes)[models]
    covered = []
    for _ in range(300):
        values = categories + rng.normal(size=sum(sizes))[models] + rng.normal(0, 0.3, len(models))
        low, high = bootstrap.interval(values, models, categories)
        assert low < protocol.category_mean(values, categories) < high
        covered.append(low < 2.5 < high)
    assert 0.91 < np.mean(covered) < 0.98


def test_categories_of_one_model_still_give_an_interval():
    low, high = bootstrap.interval(np.arange(9.0), np.arange(9), np.arange(9))
    assert 2 < low < 3 < 5 < high < 6


@pytest.mark.parametrize(
    ("interval", "seeds", "expected"),
    [
        ([-2, -1], [-1.3, -1.5, -1.9], "better"),
        ([1, 2], [1.4, 1.5], "worse"),
        ([1, 2], [1.5], "one seed"),
        ([-2, 0.1], [-1, -1, -1], "within noise"),
        ([-2, -1], [-3, -1, -0.5], "within noise"),
        ([-1, -1], [-1, -1], "within noise"),
    ],
)
def test_a_verdict_needs_the_interval_and_the_seeds(interval, seeds, expected):
    assert verdict({"interval": interval, "seeds": seeds}) == expected


def test_the_documented_tables_are_those_of_the_kept_figures():
    pages = "".join(path.read_text() for path in (CLONE / "docs").glob("*.md"))
    kept = [
        table._replace(title="", notes=()).markdown().strip()
        for path in (CLONE / "docs" / "results").glob("*.json")
        for table in tables_of(json.loads(path.read_text()))
    ]
    headings = tuple(table.splitlines()[0] for table in kept)
    shown = [block for block in pages.split("\n\n") if block.startswith(headings)]
    assert len(shown) >= 6
    assert set(shown) <= set(kept)


def script(name, *flags):
    command = [sys.executable, CLONE / "experiments" / f"{name}.py", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_silhouette_checks_are_kept_and_printed_again(trained):
    printed = script("check_silhouettes", f"--run_dir={trained}", "--json=kept.json")
    assert script("make_tables", "kept.json", "--format=text") == printed
    cosines = json.loads(Path("kept.json").read_text())["cosines"]
    # Even on an untrained cloud, a projection pulls towards the truth.
    assert cosines["geometric and the truth's"]["stretch"] > 0.3


def test_figure_9_is_drawn(trained):
    script("figure_silhouettes", f"--run_dir={trained}", "--out=.")
    assert Image.open("silhouettes.png").width > 3000
