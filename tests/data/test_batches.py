import collections
import dataclasses
import io
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from support import training_batches

from ssl_net.data import augmentation
from ssl_net.data.batches import plain_batches
from ssl_net.data.order import TrainingOrder, spread_views
from ssl_net.errors import UserError
from ssl_net.geometry import camera
from ssl_net.geometry.silhouettes import covered_by, iou, project_silhouettes
from ssl_net.models.paper.presets import PAPER, SMALL

AUGMENTED = dataclasses.replace(SMALL.phases[-1], steps=4, batch_size=16)


def test_the_input_is_a_crop_on_black_and_the_silhouette_is_alpha(store):
    view = np.array(Image.open(io.BytesIO(store.pngs(np.array([9]))[0])))[4:132, 4:132] / 255
    (batch,) = plain_batches(store, np.array([9]), 8)
    assert_allclose(batch.pictures[0], view[..., :3] * view[..., 3:], atol=1e-6)
    assert_array_equal(batch.silhouettes[0], view[..., 3:] > 0.5)


def test_changed_views_match_tensorflows_own_resampling():
    rng = np.random.default_rng(0)
    views = rng.integers(256, size=(8, 137, 137, 4), dtype=np.uint8)
    changes = augmentation.draw_changes(AUGMENTED, 8, True, rng)
    windows, colours = np.float32(augmentation.view_windows(changes)), np.float32(changes.colours)
    expected = tf.image.crop_and_resize(views, windows, range(8), (137, 137)).numpy()
    expected[..., :3] = expected[..., :3] @ colours[:, None, :3] + 255 * colours[:, None, 3:]
    found = augmentation.change_views(views, windows, colours)
    assert_allclose(found, expected.clip(0, 255)[:, 4:132, 4:132], atol=0.02)


def test_a_batch_depends_on_the_seed_and_its_step_alone(store):
    from_start = list(training_batches(store, AUGMENTED))
    resumed = list(training_batches(store, AUGMENTED, first_step=2))
    tf.nest.map_structure(assert_array_equal, from_start[2:], resumed)
    reseeded = next(training_batches(store, AUGMENTED, seed=1))
    assert not np.array_equal(reseeded.views, from_start[0].views)
    assert not np.array_equal(from_start[1].views, from_start[0].views)


def test_a_data_set_in_memory_gives_the_same_batches_and_is_decoded_once(store, monkeypatch):
    phase = dataclasses.replace(AUGMENTED, draw="views")
    from_disk = list(training_batches(store, phase))
    store.keep_in_memory()
    tf.nest.map_structure(assert_array_equal, list(training_batches(store, phase)), from_disk)
    monkeypatch.setattr(store, "pngs", None)
    tf.nest.map_structure(assert_array_equal, list(training_batches(store, phase)), from_disk)


def test_a_data_set_that_is_too_large_is_not_kept(store, monkeypatch):
    monkeypatch.setattr("ssl_net.data.store.MOST_CACHED_BYTES", 10**6)
    store.keep_in_memory()
    store.pictures(np.arange(3))
    monkeypatch.setattr(store, "pngs", lambda views: [b"damaged"] * len(views))
    with pytest.raises(UserError, match="damaged"):
        store.pictures(np.arange(3))


def test_gaps_are_closed_as_scipy_closes_them():
    for places in np.random.default_rng(0).uniform(-3, 43, (20, 200, 2)):
        hit = np.histogram2d(*places.T[::-1], bins=np.arange(41))[0] > 0
        assert_array_equal(covered_by(places, 40), ndimage.grey_closing(hit, (5, 5)))


@pytest.mark.parametrize("phase", [AUGMENTED, dataclasses.replace(PAPER.phases[-1], steps=2)])
def test_pictures_clouds_and_poses_agree(store, phase):
    for batch in training_batches(store, phase):
        batch = tf.nest.map_structure(np.asarray, batch)
        scenes = (batch.clouds, batch.rotations, batch.translations)
        assert iou(project_silhouettes(*scenes), batch.silhouettes).mean() > 0.8
        inside = []
        for silhouette, *scene in zip(batch.silhouettes[..., 0], *scenes, strict=True):
            columns, rows = np.clip(camera.project(*scene).astype(int) - 4, 0, 127).T
            inside.append(ndimage.maximum_filter(silhouette, 3)[rows, columns].mean())
        assert np.mean(inside) > 0.95


@pytest.mark.parametrize(("draw", "per_epoch"), [("views", 26), ("models", 13)])
def test_an_epoch_is_one_pass_over_the_training_split(store, draw, per_epoch):
    phase = dataclasses.replace(PAPER.phases[0], draw=draw, epochs=4, batch_size=4)
    order = TrainingOrder(store, phase, 0)
    views = np.concatenate([order.views_at(step) for step in range(order.steps)])
    epochs = (views if draw == "views" else store.models_of(views)).reshape(4, per_epoch)
    assert all(len(set(epoch)) == per_epoch for epoch in epochs)
    assert not np.array_equal(epochs[0], epochs[1])
    assert set(store.splits[store.models_of(views)]) == {"train"}


def test_categories_are_drawn_by_the_root_of_their_size():
    store = SimpleNamespace(
        categories=np.array(["rare"] + ["common"] * 16),
        models_in=lambda split: np.arange(17),
        first_views=np.arange(17),
        view_counts=np.ones(17, int),
    )
    order = TrainingOrder(store, dataclasses.replace(AUGMENTED, batch_size=2000), 0)
    assert np.mean(order.views_at(0) == 0) == pytest.approx(1 / 5, abs=0.03)


def test_validation_covers_every_model_before_any_second_view(store):
    models = store.models_of(spread_views(store, "val", 15))
    assert sorted(collections.Counter(models).values()) == [1] * 11 + [2] * 2
    assert set(store.splits[models]) == {"val"}
