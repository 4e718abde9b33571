import dataclasses
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from support import prepared, record, refusal, ssl_net, trained_model, training_batches

from lib.diagnostics import overfit
from lib.packing import pack
from ssl_net.data.batches import plain_batches
from ssl_net.data.order import spread_views
from ssl_net.errors import UserError
from ssl_net.geometry import camera
from ssl_net.models import build_model, find_objective, find_preset
from ssl_net.models.plus.crop import CROP_SIZE, crop_to_object
from ssl_net.models.plus.feature_map import CELLS, CHANNELS, look_up
from ssl_net.models.plus.presets import PLUS
from ssl_net.models.plus.resnet import ResNet
from ssl_net.models.plus.viewpoint import (
    Viewpoint,
    ViewpointDistribution,
    fourier_features,
    true_viewpoint,
)
from ssl_net.runs.run_folder import SHIPPED
from ssl_net.training.optimizers import Muon
from ssl_net.training.trainer import Trainer

# It needs no download.
SCRATCH = find_preset("plus+no_pretraining").adjusted({"batch_size": 4, "steps": 2})
TRAIN = ("train", "--preset=plus+no_pretraining", "--steps=1", "--batch_size=2", "--run_dir=run")


@pytest.fixture
def batch(store):
    return next(plain_batches(store, spread_views(store, "train", 4), 4))


@pytest.mark.parametrize("side", [20, 57, 93, 110])
def test_a_crop_fills_the_frame_evenly_wherever_the_object_is(side):
    pictures = np.zeros((2, 128, 128, 4), np.float32)
    pictures[0, :side, 3 : 3 + side // 2] = pictures[1, -side:, 60 : 60 + side // 2] = 0.5
    first, second = crop_to_object(tf.constant(pictures)).pictures.numpy()
    assert_allclose(first, second, atol=1e-5)
    assert_allclose(first[8:-8, 28:-28], 0.5, atol=1e-5)
    assert_allclose(first[:, :16], 0)


def test_the_rotations_are_the_cameras_own():
    angles = np.random.default_rng(0).uniform(-3, 3, (2, 20)).astype(np.float32)
    found = Viewpoint(*angles, None, None, None).rotations()
    assert_allclose(found, camera.rotations_at(*angles), atol=1e-6)


@pytest.mark.parametrize("cameras", ["shapenet", "photo"])
def test_the_labelled_viewpoint_lays_the_cloud_on_the_crop(cameras):
    phase = dataclasses.replace(PLUS.phases[-1], batch_size=24)
    with prepared("--procedural=13", "--views=4", f"--cameras={cameras}") as store:
        assert store.has_photo_cameras == (cameras == "photo")
        batch = next(training_batches(store, phase))
    crop = crop_to_object(batch.cutouts)
    truth = true_viewpoint(crop, batch.rotations, batch.translations, batch.focal_lengths)
    places = truth.places(tf.matmul(truth.rotations(), batch.clouds, transpose_b=True)).numpy()
    columns, rows = ((places + 1) * CROP_SIZE / 2).astype(int).clip(0, CROP_SIZE - 1).swapaxes(0, 1)
    alphas = crop.pictures.numpy()[np.arange(24)[:, None], rows, columns, 3]
    assert (alphas > 0.05).mean() > 0.98
    assert_allclose(np.median(np.ptp(places, axis=2).max(axis=1)), 2 / 1.08, atol=0.06)


def test_either_side_of_a_symmetric_object_is_right_and_no_side_between():
    side = np.float32([0.7])
    distribution = ViewpointDistribution(
        20 * fourier_features(side, 3) * [0, 1, 0, 0, 1, 0], tf.ones([1, 5])
    )
    front, back, between = (
        distribution.negative_log_likelihood(side + turn) for turn in (0, np.pi, np.pi / 2)
    )
    assert_allclose(front, back, rtol=1e-4)
    assert_allclose(between - front, 40, rtol=1e-4)
    assert_allclose(distribution.viewpoint().azimuth % np.pi, side, atol=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_carried_points_fall_on_the_same_places_for_the_other_camera(seed):
    rng = np.random.default_rng(seed)

    def distant():
        azimuth, elevation, scale, *centre = rng.uniform(0.1, 1.3, (5, 4)).astype(np.float32)
        return Viewpoint(5 * azimuth, elevation, 0 * scale, np.stack(centre, 1), 1 + scale)

    def places(viewpoint, points):
        return viewpoint.places(tf.matmul(viewpoint.rotations(), points, transpose_b=True))

    first, second, points = distant(), distant(), rng.random((4, 30, 3), np.float32)
    carried = first.carry(points, second)
    assert_allclose(places(second, carried), places(first, points), atol=1e-5)
    assert_allclose(second.carry(carried, first), points, atol=1e-5)


def test_in_the_cameras_frame_the_chamfer_distance_ignores_which_side_is_the_front(batch):
    turn = np.float32([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
    relabelled = batch._replace(clouds=batch.clouds @ turn, rotations=batch.rotations @ turn)
    model, phase = trained_model(SHIPPED).model, PLUS.phases[-1]

    def chamfers(name):
        outcomes = (
            find_objective(name).compute(model, phase, b, False) for b in (batch, relabelled)
        )
        return [np.mean(outcome.terms["chamfer"]) for outcome in outcomes]

    assert_allclose(*chamfers("pose_and_seen_clouds"), rtol=1e-3)
    usual, turned = chamfers("pose_and_clouds")
    assert turned > 1.5 * usual


def test_a_point_reads_its_own_cell_of_its_own_picture():
    rng = np.random.default_rng(0)
    features = rng.random((3, CELLS, CELLS, CHANNELS), np.float32)
    columns, rows = cells = rng.integers(CELLS, size=(2, 3, 50))
    places = np.float32((cells.swapaxes(0, 1) + 0.75) * 2 / CELLS - 1)
    found, offsets = look_up(features, places)
    assert_array_equal(found, features[np.arange(3)[:, None], rows, columns].swapaxes(0, 1))
    assert_allclose(offsets, 0.25, atol=1e-5)


def plain_resnet(pictures, weights):
    """In NumPy, from timm's names and layout, with every batch norm a step of its own."""

    def windows(maps, size, stride):
        maps = np.pad(maps, [(0, 0), *[(size // 2, size // 2)] * 2, (0, 0)])
        every = np.lib.stride_tricks.sliding_window_view(maps, (size, size), axis=(1, 2))
        return every[:, ::stride, ::stride]

    def layer(maps, name, norm, stride):
        kernel = weights[f"{name}.weight"]
        maps = np.tensordot(windows(maps, kernel.shape[-1], stride), kernel, [(3, 4, 5), (1, 2, 3)])
        maps = (maps - weights[f"{norm}.running_mean"]) / np.sqrt(
            weights[f"{norm}.running_var"] + 1e-5
        )
        return maps * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]

    maps = layer((pictures - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], "conv1", "bn1", 2)
    maps = windows(maps.clip(0), 3, 2).max(axis=(4, 5))
    for block in ("1.0", "1.1", "2.0", "2.1", "3.0", "3.1"):
        at, stride = f"layer{block}.", 2 if block in ("2.0", "3.0") else 1
        inner = layer(maps, f"{at}conv1", f"{at}bn1", stride).clip(0)
        if stride == 2:
            maps = layer(maps, f"{at}downsample.0", f"{at}downsample.1", 2)
        maps = (maps + layer(inner, f"{at}conv2", f"{at}bn2", 1)).clip(0)
    return maps


def test_pretrained_weights_compute_what_they_did_in_pytorchs_layout(monkeypatch):
    rng, resnet, weights = np.random.default_rng(0), ResNet(True, "float32"), {}
    for layer in (resnet.stem, *(c for block in resnet.blocks for c in block.convolutions)):
        name, norm = layer.source
        shape = np.take(layer.kernel.shape, [3, 2, 0, 1])
        weights[f"{name}.weight"] = rng.normal(0, shape[1:].prod() ** -0.5, shape)
        for part in ("weight", "bias", "running_mean", "running_var"):
            weights[f"{norm}.{part}"] = rng.uniform(0.5, 1.5, shape[0])
    safetensors.numpy.save_file(weights, "weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: "weights")
    resnet.load_pretrained()
    pictures = rng.random((1, 32, 32, 3), np.float32)
    assert_allclose(resnet(pictures)[-1], plain_resnet(pictures, weights), rtol=1e-3, atol=1e-3)


def test_a_download_that_breaks_off_or_is_damaged_is_explained(monkeypatch):
    def broken_off(*_, **__):
        raise RuntimeError("the peer closed the connection")

    resnet = ResNet(True, "float32")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", broken_off)
    with pytest.raises(UserError, match=r"cannot download.*peer closed"):
        resnet.load_pretrained()
    Path("weights").write_text("<html>Please log in to this network</html>")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: "weights")
    with pytest.raises(UserError, match=r"damaged; delete .*weights"):
        resnet.load_pretrained()


def test_a_failed_download_is_explained(data, monkeypatch):
    def unreachable(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    assert "cannot download" in refusal(*TRAIN, "--preset=plus", f"--data={data}")


def test_muon_steps_equally_far_in_every_direction():
    rng = np.random.default_rng(0)
    gradient = rng.normal(size=(3, 3, 32, 48)) * np.geomspace(1, 20, 48)
    kernel = tf.Variable(tf.zeros(gradient.shape))
    Muon(0.1, "float32").apply([tf.constant(gradient, tf.float32)], [kernel])
    step = -kernel.numpy().reshape(-1, 48)
    sizes = np.linalg.svd(step, compute_uv=False)
    assert sizes.max() < 2 * sizes.min()
    assert np.vdot(step, gradient) > 0
    assert_allclose(np.sqrt(np.mean(step**2)), 0.02, rtol=0.2)


@pytest.mark.parametrize("objective", ["pose_and_clouds", "pose_and_seen_clouds"])
def test_every_network_learns_and_the_prediction_is_in_the_projects_frame(batch, objective):
    model = build_model(SCRATCH.architecture)
    before = {network.name: network.get_weights() for network in model.layers}
    phase = dataclasses.replace(SCRATCH.phases[-1], objective=objective)
    first, last = overfit(model, phase, batch._replace(first_points=tf.range(4)), 25)
    assert last < 0.7 * first
    for network in model.layers:
        for variable, old in zip(network.weights, before[network.name], strict=True):
            assert np.array_equal(variable, old) != variable.trainable, variable.path
    points = model(batch.cutouts).points.numpy()
    assert points.shape == (4, 2048, 3)
    assert_allclose(points.min(axis=1), -points.max(axis=1), atol=1e-6)
    assert_allclose(np.linalg.norm(np.ptp(points, axis=1), axis=1), 1, atol=1e-5)


def test_lanes_and_xla_take_the_same_step(batch):
    def gradients(xla, lanes):
        # Where a rough matching ties, rounding would pick other partners.
        phase = dataclasses.replace(SCRATCH.phases[-1], lanes=lanes, emd_weight=1e-4)
        trainer = Trainer(build_model(SCRATCH.architecture), phase, 1)
        tf.function(trainer.update, autograph=False, jit_compile=xla)(batch)
        state = trainer.state["optimizer"]
        return np.concatenate([np.ravel(state[name]) for name in state if "momentum" in name])

    plain, other = gradients(False, 1), gradients(True, 2)
    assert np.linalg.norm(plain - other) < 3e-2 * np.linalg.norm(plain)


def test_the_papers_silhouette_branch_refuses_many_lenses():
    with prepared("--procedural=3", "--views=1", "--cameras=photo"):
        assert "knows one lens" in refusal("train", "--data=x.h5", "--preset=quick")


def test_it_goes_through_the_stages_and_packs_to_the_same_weights(data):
    ssl_net(*TRAIN, f"--data={data}", "--stage=1")
    with pytest.raises(UserError, match="stage 2 of run is not finished"):
        pack(Path("run"), Path("packed"))
    ssl_net(*TRAIN)
    assert record("joint").done
    Path("taken").mkdir()
    shutil.copy("run/run.json", "taken")
    with pytest.raises(UserError, match="holds other files"):
        pack(Path("run"), Path("taken"))
    pack(Path("run"), Path("packed"))
    whole, packed = (trained_model(name).model.get_weights() for name in ("run", "packed"))
    tf.nest.map_structure(assert_array_equal, whole, packed)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--preset=plus+stage_1", "no variant 'stage_1' of plus"),
        ("--preset=small+blind", "no variant 'blind' of small"),
        ("--preset=plus --image_encoder=a:B", "does not go with"),
        ("--preset=plus --set=joint.lanes=0", "lanes must be from 1"),
        ("--preset=quick --set=pose.emd_weight=1", "no term that uses emd_weight"),
        ("--preset=plus+fine_tune --stage=1", "has no stage 1"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(data, flags, words):
    assert words in refusal("train", f"--data={data}", *flags.split())
