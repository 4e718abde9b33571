import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from support import twins

from lib.diagnostics import gradient_norms, overfit
from ssl_net.data.batches import plain_batches
from ssl_net.data.order import spread_views
from ssl_net.models.paper import losses
from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.objectives import OBJECTIVES
from ssl_net.models.paper.presets import QUICK
from ssl_net.training.optimizers import FusedAdam, learning_rate
from ssl_net.training.trainer import Trainer

PHASES = {phase.name: phase for phase in QUICK.adjusted({"batch_size": 4}).phases}
SHOULD_LEARN = {
    "point_autoencoder": {"point_encoder", "point_decoder"},
    "image_to_features": {"image_encoder"},
    "silhouette_autoencoder": {"silhouette_encoder", "silhouette_decoder"},
    "cloud_to_silhouette": {"posed_encoder"},
    "pose": {"pose_layer"},
    "joint": {"image_encoder", "point_decoder", "pose_layer"},
}


@pytest.fixture
def model():
    return SSLNet(QUICK.architecture)


@pytest.fixture
def batch(store):
    return next(plain_batches(store, spread_views(store, "train", 4), 4))


def outcome_of(model, phase, batch):
    return OBJECTIVES[phase.objective].compute(model, phase, batch, False)


@pytest.mark.parametrize("name", SHOULD_LEARN)
def test_a_phase_learns_and_changes_only_its_own_variables(model, batch, name):
    before = {id(variable): variable.numpy() for variable in model.variables}
    # Without a penalty, only the loss can move a weight.
    first, last = overfit(model, dataclasses.replace(PHASES[name], weight_decay=0), batch, 30)
    assert last < first
    for network in model.layers:
        changed = {not np.array_equal(v.numpy(), before[id(v)]) for v in network.variables}
        assert changed == {network.name in SHOULD_LEARN[name]}, network.name


@pytest.mark.parametrize("name", SHOULD_LEARN)
def test_a_phase_declares_every_network_that_it_uses(model, batch, name):
    phase = PHASES[name]
    with tf.GradientTape() as tape:
        outcome = outcome_of(model, phase, batch)
    results = [part for part in tf.nest.flatten(outcome) if part is not None]
    gradients = tape.gradient(results, {n.name: n.trainable_variables[0] for n in model.layers})
    used = {network for network, gradient in gradients.items() if gradient is not None}
    assert used == {*phase.learns, *phase.frozen}


def test_equation_8_reaches_the_decoder_the_encoder_and_the_pose_layer(model, batch):
    norms = gradient_norms(model, PHASES["joint"], batch, "silhouette")
    assert norms.keys() == SHOULD_LEARN["joint"]
    assert all(0 < norm < np.inf for norm in norms.values())


def test_the_losses_sum_and_average_as_the_equations_do():
    a, b = np.random.default_rng(0).random((2, 1, 6, 3), np.float32)
    assert_allclose(losses.chamfer_loss(a, b, True), twins.chamfer(a[0], b[0], 2, np.sum), 1e-5)
    assert_allclose(losses.chamfer_loss(a, b, False), twins.chamfer(a[0], b[0]), 1e-5)
    assert_allclose(losses.latent_loss(a[0], b[0]), np.abs(a - b)[0].sum(axis=1), 1e-5)
    assert_allclose(losses.silhouette_loss(a[None], b[None]), np.square(a - b).mean(), 1e-5)
    assert_allclose(losses.pose_loss(tf.constant(a), b), np.linalg.norm(a - b), 1e-5)


def test_equation_6_and_the_joint_loss_weigh_their_terms(model, batch):
    weights = {"feature_weight": 2.0, "silhouette_weight": 3.0, "pose_weight": 5.0}
    phases = QUICK.adjusted(weights).phases
    loss, terms, *_ = outcome_of(model, phases[3], batch)
    assert_allclose(loss, 2 * terms["silhouette_features"] + terms["silhouette"], 1e-5)
    loss, terms, *_ = outcome_of(model, phases[5], batch)
    pose = terms["rotation"] + terms["translation"]
    assert_allclose(loss, terms["chamfer"] + 3 * terms["silhouette"] + 5 * pose, 1e-5)


def test_an_example_without_a_cloud_has_no_chamfer_loss(model, batch):
    batch = batch._replace(has_cloud=tf.constant([True, False, True, False]))
    terms = outcome_of(model, PHASES["joint"], batch).terms
    assert list(terms["chamfer"] > 0) == [True, False, True, False]
    assert all(terms["silhouette"] > 0)


def test_weight_decay_acts_at_the_papers_rate(model, batch):
    rates = {"learning_rate": 1e-5, "weight_decay": 1e-5, "cosine_decay": False}
    trainer = Trainer(model, dataclasses.replace(PHASES["image_to_features"], **rates), 1)
    before = model.image_encoder.dense.kernel.numpy()
    trainer.update(batch._replace(has_cloud=tf.zeros(4, tf.bool)))
    assert np.mean(np.abs(model.image_encoder.dense.kernel.numpy()) < np.abs(before)) > 0.99


def test_the_fused_update_is_keras_adam():
    results = []
    for kind in (FusedAdam, keras.optimizers.Adam):
        optimizer, weight = kind(learning_rate(PHASES["joint"], 50)), keras.Variable(tf.zeros(99))
        for gradient in np.random.default_rng(0).normal(size=(20, 99)) * np.logspace(-9, 2, 99):
            optimizer.apply([tf.constant(gradient, tf.float32)], [weight])
        results.append([weight, *optimizer.variables])
    for ours, expected in zip(*results, strict=True):
        assert_allclose(ours, expected, rtol=1e-3)
