import json
from pathlib import Path

import numpy as np
import pytest
import support
from PIL import Image

import ssl_net
from ssl_net.inference import confidence
from ssl_net.runs.run_folder import SHIPPED, require_run


def test_it_was_fitted_to_the_weights_that_are_shipped():
    assert require_run(SHIPPED).start.digest == confidence.FITTED_TO


@pytest.mark.parametrize("seed", range(3))
def test_it_falls_as_the_mirrored_pictures_cloud_disagrees(seed):
    rng = np.random.default_rng(seed)
    cloud = rng.random((2048, 3)) * [1, 0.5, 0]
    cloud[:, 2] = 2 + 0.3 * cloud[:, 0] ** 2
    mirrored = cloud * [-1, 1, 1] + rng.normal(0, 0.003, cloud.shape)
    others = (mirrored, mirrored * [1, 1, 2], cloud)
    evidence = np.stack([confidence.evidence_of(cloud, o, np.eye(4)) for o in others])
    assert all(np.diff(confidence.confidence_from(evidence)) < 0)


def test_it_falls_as_the_projection_misses_the_mask():
    cloud = np.random.default_rng(0).random((2048, 3)) * [1, 1, 0.3] + [-0.5, -0.5, 3]
    square = np.pad(np.ones((96, 96)), 16)
    masks = (square, np.tril(square))
    evidence = np.stack([confidence.evidence_of(cloud, cloud * [-1, 1, 1], m) for m in masks])
    assert np.diff(evidence[:, 3]) > 1
    assert np.diff(confidence.confidence_from(evidence)) < 0


def test_the_command_warns_of_a_scribble_and_not_of_a_chair(store, capsys):
    chair = store.pictures(store.first_views[store.categories == "chair"][:1])[0]
    Image.fromarray(chair).save("chair.png")
    blocks = np.random.default_rng(0).integers(0, 256, (12, 12, 4), np.uint8)
    blocks[..., 3] = 255 * (blocks[..., 3] > 150)
    Image.fromarray(np.pad(blocks.repeat(9, 0).repeat(9, 1), [[9], [9], [0]])).save("scribble.png")
    Image.open("scribble.png").getchannel("A").save("mask.png")
    support.ssl_net("predict", "chair.png", "--out=a.npy")
    assert "may be wrong" not in capsys.readouterr().err
    support.ssl_net("predict", "scribble.png", "--mask=mask.png", "--out=b.npy")
    assert "scribble.png: the shape may be wrong" in capsys.readouterr().err
    good, bad = (json.loads(Path(f"{n}.npy.json").read_text())["confidence"] for n in "ab")
    assert good > 0.8 > 0.5 > bad


def test_other_weights_have_none(trained, store):
    predictor = ssl_net.load(trained)
    assert predictor.confidence(predictor.predict(store.pictures(np.arange(1)))) is None
