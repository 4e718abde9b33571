"""The geometric silhouette loss, on true clouds and cameras that are then disturbed."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from support import prepared, training_batches

from ssl_net.data.batches import plain_batches
from ssl_net.models import variant_of
from ssl_net.models.base import Prediction
from ssl_net.models.paper.presets import SMALL
from ssl_net.models.paper.projection import projection_loss

PHASE = variant_of(SMALL, "few_clouds_projection").phases[-1]


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    """Three views each of two objects, and then the unlabelled part of an augmented batch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("views"))
        with prepared("--procedural=52", "--views=3") as store:
            plain = next(plain_batches(store, np.arange(6), 6))
            drawn = next(training_batches(store, dataclasses.replace(PHASE, stretch=0.3)))
            models = store.models_of(drawn.views.numpy())
            assert_array_equal(models, models[drawn.objects])
    unlabelled = tf.nest.map_structure(lambda rows: rows[~drawn.has_cloud], drawn)
    return plain._replace(objects=tf.constant([0, 0, 0, 3, 3, 3])), unlabelled


def loss_of(points, batch, views=3):
    return projection_loss(Prediction(points, batch.rotations, batch.translations), batch, views)


def test_true_clouds_fit_every_view_even_when_augmented(batches):
    for batch in batches:
        exact, shrunk, grown = (loss_of(k * batch.clouds, batch) for k in (1, 0.7, 1.3))
        assert np.mean(exact) < 0.005
        assert np.mean(exact) < 0.4 * min(np.mean(shrunk), np.mean(grown))


def test_only_other_views_show_a_wrong_depth(batches):
    batch, _ = batches
    eyes = -tf.linalg.matvec(batch.rotations, batch.translations, transpose_a=True)[:, None]
    farther = eyes + 1.2 * (batch.clouds - eyes)
    assert_allclose(loss_of(farther, batch, 1), loss_of(batch.clouds, batch, 1), atol=1e-4)
    assert np.mean(loss_of(farther, batch)) > 5 * np.mean(loss_of(batch.clouds, batch))


def test_an_objects_views_are_found_wherever_they_stand_in_the_batch(batches):
    batch, order = batches[0], np.random.default_rng(0).permutation(6)
    shuffled = tf.nest.map_structure(lambda rows: tf.gather(rows, order), batch)
    expected = loss_of(1.3 * batch.clouds, batch).numpy()
    assert_allclose(loss_of(1.3 * shuffled.clouds, shuffled), expected[order], 1e-5)


def test_descent_brings_back_a_cloud_that_lies_beside_every_silhouette(batches):
    batch, shift = batches[0], tf.Variable([0.0, 0.6, 0.0])
    for _ in range(40):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(loss_of(batch.clouds + shift, batch))
        shift.assign_sub(0.02 * tf.math.l2_normalize(tape.gradient(loss, shift)))
    assert np.linalg.norm(shift) < 0.04


def test_xla_agrees_and_an_empty_picture_costs_nothing(batches):
    batch = batches[0]._replace(alphas=batches[0].alphas * [[[[k]]] for k in (0, 1, 1, 1, 1, 1)])
    compiled = tf.function(loss_of, jit_compile=True)(1.3 * batch.clouds, batch, 1)
    assert_allclose(compiled, loss_of(1.3 * batch.clouds, batch, 1), 1e-3)
    assert compiled[0] == 0 < min(compiled[1:])
