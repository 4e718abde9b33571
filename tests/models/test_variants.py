import dataclasses
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from support import prepared, refusal, training_batches

from ssl_net import ops
from ssl_net.data.batches import plain_batches
from ssl_net.data.order import TrainingOrder, labelled_models, spread_views
from ssl_net.data.store import Store, accept_edits
from ssl_net.errors import UserError
from ssl_net.models import METHODS, find_preset, variant_of
from ssl_net.models.paper import losses
from ssl_net.models.paper.model import Prediction, SSLNet
from ssl_net.models.paper.objectives import OBJECTIVES
from ssl_net.models.paper.presets import PAPER, QUICK
from ssl_net.models.paper.variants import LABELLED_SHARE

TINY = QUICK.adjusted({"batch_size": 4, "steps": 40})
WITH_PICTURES = ("few_clouds_all_pictures", "few_clouds_projection")


def joint_of(variant):
    return variant_of(TINY, variant).phases[-1]


@pytest.fixture(scope="module")
def model():
    return SSLNet(QUICK.architecture)


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    """Three training models of each category."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("larger"))
        with prepared("--procedural=65", "--views=1"):
            return folder / "x.h5"


@pytest.mark.parametrize(
    "name",
    [f"{m.presets[0].name}+{name}" for m in METHODS.values() for name in ("full", *m.variants)],
)
def test_every_frozen_network_was_taught_earlier(name):
    taught = set()
    for phase in find_preset(name).phases:
        assert set(phase.frozen) <= taught
        taught |= set(phase.learns)


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("no_pose_net", {"chamfer", "silhouette"}),
        ("no_silhouette_loss", {"chamfer", "rotation", "translation"}),
        ("chamfer_only", {"chamfer"}),
        ("end_to_end", {"chamfer"}),
    ],
)
def test_a_variant_changes_the_loss_and_not_the_batches(model, store, name, terms):
    phase, full = joint_of(name), joint_of("full")
    batch = next(plain_batches(store, spread_views(store, "train", 4), 4))
    with tf.GradientTape() as tape:
        outcome = OBJECTIVES[phase.objective].compute(model, phase, batch, False)
    gradients = tape.gradient(
        outcome.loss, {n.name: n.trainable_variables[0] for n in model.layers}
    )
    assert {n for n in gradients if gradients[n] is not None} == {*phase.learns, *phase.frozen}
    assert outcome.terms.keys() == terms
    same = {"objective": full.objective, "learns": full.learns, "frozen": full.frozen}
    assert dataclasses.replace(phase, **same) == full
    if name == "no_pose_net":
        labelled = Prediction(outcome.points, batch.rotations, batch.translations)
        error = losses.silhouette_loss(batch.silhouettes, model.recover_silhouettes(labelled))
        assert_allclose(outcome.terms["silhouette"], error, 1e-6)


def test_the_emd_variant_adds_the_approximate_matching(model, store):
    batch = next(plain_batches(store, spread_views(store, "train", 4), 4))
    plain, with_emd = (
        OBJECTIVES["joint"].compute(model, joint_of(name), batch, False) for name in ("full", "emd")
    )
    cost = ops.approx_match_cost(plain.points[:, :256], batch.clouds[:, :256])
    assert_allclose(with_emd.loss - plain.loss, joint_of("emd").emd_weight * cost, 1e-4)


def test_a_shorter_schedule_scales_steps_and_epochs():
    assert [phase.epochs for phase in PAPER.shortened(0.1).phases] == [50, 50, 2, 2, 1, 3]
    assert {phase.steps for phase in TINY.shortened(0.25).phases} == {10}


@pytest.mark.parametrize("draw", ["views", "models", "categories"])
@pytest.mark.parametrize("variant", WITH_PICTURES)
def test_with_few_clouds_the_other_models_give_only_pictures(larger, draw, variant):
    *shared, last = variant_of(TINY, variant).phases
    assert set(variant_of(TINY, "few_clouds").phases) <= set(shared)
    with Store(larger) as store:
        labelled = labelled_models(store, LABELLED_SHARE, seed=0)
        assert sorted(store.categories[labelled]) == sorted(set(store.categories))
        assert set(labelled) != set(labelled_models(store, LABELLED_SHARE, seed=1))
        order = TrainingOrder(store, dataclasses.replace(last, draw=draw), 0)
        models = store.models_of(np.array([order.views_at(step) for step in range(400)]))
        assert set(models[:, order.is_labelled].ravel()) == set(labelled)
        others = set(store.models_in("train")) - set(labelled)
        assert set(models[:, ~order.is_labelled].ravel()) == others


def test_fewer_labels_do_not_shorten_a_schedule_of_epochs(larger):
    with Store(larger) as store:
        lengths = {
            (phase.name, TrainingOrder(store, phase, 0).steps)
            for name in ("full", "few_clouds", *WITH_PICTURES)
            for phase in variant_of(PAPER, name).phases
            if not phase.bare_pictures
        }
    assert len(lengths) == len(PAPER.phases)


@pytest.mark.parametrize("variant", WITH_PICTURES)
def test_the_clouds_and_cameras_of_bare_pictures_teach_nothing(model, larger, variant):
    phase = joint_of(variant)

    def losses_on(path):
        with Store(path) as store:
            batch = next(training_batches(store, phase))
        return OBJECTIVES[phase.objective].compute(model, phase, batch, False).loss.numpy()

    def scrambled(models):
        with h5py.File(shutil.copy(larger, "scrambled.h5"), "r+") as file:
            for name in ("models/cloud", "views/rotation", "views/translation"):
                file[name][models] = file[name][models][:, ::-1] / 2
        accept_edits(Path("scrambled.h5"))
        return Path("scrambled.h5")

    with Store(larger) as store:
        labelled = labelled_models(store, phase.labelled_share, 0)
        others = np.setdiff1d(store.models_in("train"), labelled)
    expected = losses_on(larger)
    assert all(expected > 0)
    assert_array_equal(losses_on(scrambled(others)), expected)
    assert list(losses_on(scrambled(labelled)) != expected) == [True] * 2 + [False] * 3


def test_bare_pictures_need_models_without_clouds(store):
    with pytest.raises(UserError, match="every training model is labelled"):
        TrainingOrder(store, joint_of("few_clouds_all_pictures"), 0)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--preset=small+less", "no variant 'less'"),
        ("--set=joint.labelled_share=0", "above 0 and at most 1"),
        ("--set=pose.bare_pictures=4", "no term that uses bare_pictures"),
        ("--set=joint.bare_pictures=32", "fewer than its batch_size"),
    ],
)
def test_impossible_variants_are_refused(data, flag, words):
    assert words in refusal("train", f"--data={data}", flag)
