"""Clouds and pictures of other sizes than the paper's, from `prepare` to `export`."""

import dataclasses
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import prepared, refusal, ssl_net, training_batches

import ssl_net as package
from ssl_net.data.batches import plain_batches
from ssl_net.data.rendering.shapes import Shots
from ssl_net.data.sources.procedural import generated_source
from ssl_net.data.store import DataSizes
from ssl_net.geometry import camera
from ssl_net.geometry.silhouettes import iou, project_silhouettes
from ssl_net.models.paper.point_decoder import PointDecoder
from ssl_net.models.paper.silhouette_decoder import SilhouetteDecoder
from ssl_net.models.plus.crop import crop_to_object
from ssl_net.models.plus.model import PlusNet
from ssl_net.models.plus.presets import PLUS
from ssl_net.models.plus.viewpoint import true_viewpoint
from ssl_net.settings import Phase

AUGMENTED = Phase("a", 1, "chamfer", (), steps=1, batch_size=4, mirror=True, stretch=0.15)


def test_the_default_viewport_is_the_papers():
    viewport = camera.Viewport()
    assert (viewport.view_size, viewport.window, viewport.centre) == (137, slice(4, 132), 64.5)
    assert (viewport.focal_length, viewport.object_side) == (137 * 35 / 32, 93)
    for size in range(64, 257):
        assert camera.Viewport.of_view(camera.Viewport(size).view_size).size == size


@pytest.mark.parametrize(("points", "size"), [(1024, 64), (5000, 255)])
def test_pictures_clouds_and_cameras_agree_at_any_size(points, size):
    with prepared("--procedural=3", "--views=2", f"--points={points}", f"--size={size}") as store:
        assert (store.points, store.picture_size) == (points, size)
        (plain,) = plain_batches(store, np.arange(6), 6)
        (augmented,) = training_batches(store, AUGMENTED)
    for batch in (plain, augmented):
        assert batch.pictures.shape[1:] == (size, size, 3) and batch.clouds.shape[1] == points
        scenes = (batch.clouds, batch.rotations, batch.translations, batch.focal_lengths)
        projected = project_silhouettes(*map(np.asarray, scenes), size=size)
        assert iou(projected, batch.silhouettes).mean() > 0.7

    # In the plus model's crop, the object's longer side spans the same share at any size.
    crop = crop_to_object(plain.cutouts)
    viewpoint = true_viewpoint(crop, plain.rotations, plain.translations, plain.focal_lengths)
    places = viewpoint.places(plain.rotations @ tf.transpose(plain.clouds, [0, 2, 1])).numpy()
    assert_allclose(np.abs(places).max(axis=(1, 2)), 1 / 1.08, atol=0.06)
    assert_allclose(crop_to_object(tf.ones([1, size, size, 4])).pictures[0, 8:-8, 8:-8], 1, 1e-5)
    with h5py.File("x.h5") as file:
        assert file.attrs["version"] == 2, "earlier releases must refuse it"


def test_the_ground_truth_does_not_depend_on_the_sizes():
    usual, large = (
        generated_source(3, Shots(1, sizes=sizes), 0).recipes[0].make()
        for sizes in (DataSizes(), DataSizes(16384, 64))
    )
    assert_array_equal(usual.scored_surface, large.scored_surface)
    assert len(np.unique(large.surface, axis=0)) == 4 * 16384


@pytest.mark.parametrize(("points", "size"), [(1024, 64), (3000, 101)])
def test_the_networks_follow_the_sizes(points, size):
    latent = tf.ones([1, 4])
    assert PointDecoder([4], points, "a")(latent).shape == (1, points, 3)
    assert SilhouetteDecoder(4, [2] * 5, size, "float32", "a")(latent).shape == (1, size, size, 1)
    sizes = dataclasses.replace(PLUS.architecture.for_data(points, size), pretrained=False)
    plus = PlusNet(sizes)
    assert plus(tf.ones([1, size, size, 4])).points.shape == (1, points, 3)


def test_sizes_that_a_source_cannot_have_are_refused():
    assert "--meshes" in refusal("prepare", "--renderings=.", "--size=224", "--out=x.h5")
    for flag in ("--size=63", "--size=257", "--points=1023", "--points=16385"):
        assert "range" in refusal("prepare", "--procedural=3", flag, "--out=x.h5")
    Path("a/b/rendering").mkdir(parents=True)
    Path("a/b/pointcloud_2048.npy").touch()
    assert "only 2048" in refusal("prepare", "--renderings=.", "--points=4096", "--out=x.h5")


def test_a_run_follows_its_data_from_training_to_export():
    with prepared("--procedural=3", "--views=1", "--points=4096", "--size=224") as store:
        Image.fromarray(store.pictures(np.array([0]))[0]).save("a.png")
    ssl_net(
        "train", "--data=x.h5", "--run_dir=run", "--preset=quick", "--steps=1", "--batch_size=2"
    )
    ssl_net("evaluate", "--run_dir=run")
    ssl_net("prepare", "--procedural=3", "--views=1", "--out=usual.h5")
    assert "--size=224" in refusal("evaluate", "--run_dir=run", "--data=usual.h5")
    ssl_net("predict", "a.png", "--run_dir=run", "--out=out", "--preview")
    result = package.load("run").predict("a.png")
    assert (result.points.shape, result.pictures.shape) == ((1, 4096, 3), (1, 224, 224, 4))
    ssl_net("export", "--run_dir=run", "--out=exported")
    served = tf.saved_model.load("exported")(np.asarray(Image.open("a.png"))[None])
    assert_allclose(served["points"], result.points, atol=1e-4)
