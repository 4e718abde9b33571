import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import support
import tensorflow as tf
from PIL import Image
from support import contents, prepared, record, refusal, trained_model

import ssl_net
from ssl_net.evaluation import protocol
from ssl_net.geometry.camera import degrees_between
from ssl_net.geometry.silhouettes import iou
from ssl_net.inference.keras_network import KerasNetwork
from ssl_net.runs.run_folder import SHIPPED, named_run


@pytest.fixture(scope="module")
def predictor():
    return ssl_net.load()


def assert_same_points(first, second):
    """Rounding can put a point into the next cell of the feature map, which moves it a little."""
    gaps = np.abs(first - second)
    assert np.median(gaps) < 1e-4
    assert gaps.max() < 0.05


def test_the_weights_fit_in_32_megabytes():
    assert 1e6 < sum(map(len, contents(SHIPPED).values())) <= 32e6


def test_new_shapes_come_back_from_any_height(predictor):
    with prepared("--procedural=39", "--views=2", "--cameras=photo", "--seed=7") as store:
        views = store.views_of(store.models_in("all"))
        result, models = predictor.predict(store.pictures(views)), store.models_of(views)
        pairs = protocol.align(result.points, store.truths(models), store.names_of(views), 0)
        errors = degrees_between(result.rotations, store.poses(views)[0])
        assert np.median(errors[np.isin(store.categories[models], ["chair", "couch"])]) < 8
    assert np.median(protocol.chamfer_score(*pairs)) < 6.5
    assert iou(predictor.recovered_silhouettes(result), result.pictures[..., 3:]).mean() > 0.75


def test_a_black_object_is_seen_by_its_outline(predictor, store):
    chair = store.first_views[store.categories == "chair"][:1]
    black = store.pictures(chair) * np.uint8([0, 0, 0, 1])
    truths, cases = store.truths(store.models_of(chair)), store.names_of(chair)
    pairs = protocol.align(predictor.predict(black).points, truths, cases, 0)
    assert protocol.chamfer_score(*pairs) < 10


def test_a_photograph_needs_no_run_compiler_or_slow_import(predictor, store):
    picture = Image.fromarray(store.pictures(np.array([0]))[0]).resize((600, 600))
    Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).save("a.png")
    environment = {**os.environ, "CXX": "no-compiler", "SSL_NET_CACHE": str(Path.cwd() / "cache")}
    del environment["TF_CPP_MIN_LOG_LEVEL"]
    # Only the first command converts the model, and so imports TensorFlow.
    for unused in ("tensorflow_graphics", "tensorflow"):
        code = (
            f"import sys; sys.modules['{unused}'] = sys.modules['huggingface_hub'] = None; "
            "from ssl_net.commands.main import main; main(['predict', 'a.png', '--out=a.npy'])"
        )
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    assert_same_points(np.load("a.npy"), predictor.predict("a.png").points[0])
    assert json.loads(Path("a.npy.json").read_text())["weights"].startswith("shipped (preset plus")


def test_the_converted_model_gives_the_keras_models_results(predictor, store):
    result = predictor.predict(store.pictures(np.arange(0, 78, 6)))
    expected = KerasNetwork(SHIPPED, compiled=False)(result.pictures)
    for name in ("points", "rotations", "translations"):
        assert_same_points(getattr(result, name), expected[name])


def test_the_export_gives_the_same_points(predictor, store):
    support.ssl_net("export", "--out=saved")
    pictures = store.pictures(np.arange(3))
    exported = tf.saved_model.load("saved")(pictures)["points"]
    assert_same_points(exported, predictor.predict(pictures).points)


def test_fine_tuning_starts_from_them_and_leaves_them_alone():
    before = contents(SHIPPED)
    prepared("--procedural=13", "--views=2", "--cameras=photo").__exit__()
    support.ssl_net("train", "--data=x.h5", "--init_from=shipped", "--steps=2", "--batch_size=2")
    run_dir = "runs/x-plus+fine_tune"
    assert "fine-tuned from shipped" in trained_model(run_dir).describe()
    assert record("joint", run_dir).best_validation["cd"] < 10
    assert "from stage 3 on" in refusal("evaluate", "--stage=1")

    support.ssl_net("evaluate", f"--run_dir={os.path.relpath(SHIPPED)}", "--data=x.h5")
    metrics = json.loads(Path("shipped-eval/metrics.json").read_text())
    assert metrics["interval"]["cd"][0] < metrics["mean"]["cd"] < metrics["interval"]["cd"][1] < 10
    assert contents(SHIPPED) == before


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train", "give it as --init_from"),
        ("evaluate", "give --data"),
        ("tensorboard", "no curves"),
    ],
)
def test_they_are_weights_alone(command, words):
    assert words in refusal(command, "--run_dir=shipped")


def test_a_users_own_run_of_that_name_stays_theirs(run):
    assert named_run("shipped") == SHIPPED
    run.rename("shipped")
    assert named_run("shipped") == Path("shipped")


def test_loading_and_the_ops_change_no_setting_of_the_host_program():
    program = """if True:
        import logging, os, random
        import keras, numpy as np, tensorflow as tf

        def settings():
            return (
                tf.config.experimental.tensor_float_32_execution_enabled(),
                keras.config.dtype_policy().name,
                random.getstate(),
                np.random.get_state()[1].tolist(),
                dict(os.environ),
                logging.root.level,
                tf.get_logger().level,
            )

        before = settings()
        import ssl_net.ops
        ssl_net.ops.chamfer_distance(np.zeros((1, 3)), np.ones((1, 3)))
        ssl_net.load()
        print([old == new for old, new in zip(before, settings())])
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.strip() == str([True] * 7), result.stderr
