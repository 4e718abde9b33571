import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support.plain_layers import plain_layers

from ssl_net.models.paper.model import SSLNet
from ssl_net.models.paper.narrow_conv import NarrowConv2D, NarrowConv2DTranspose
from ssl_net.models.paper.pointwise_dense import PointwiseDense
from ssl_net.models.paper.pose_layer import rotations_from, transform
from ssl_net.models.paper.presets import PAPER, QUICK
from ssl_net.runs import checkpoints

# Table 1, a row a layer: kind, filter size, stride, output side and channels.
TABLE_1_LEFT = [
    *[("conv", 3, 1, 128, 32)] * 2,
    ("conv", 3, 2, 64, 64),
    *[("conv", 3, 1, 64, 64)] * 2,
    ("conv", 3, 2, 32, 128),
    *[("conv", 3, 1, 32, 128)] * 2,
    ("conv", 3, 2, 16, 256),
    *[("conv", 3, 1, 16, 256)] * 2,
    ("conv", 3, 2, 8, 512),
    *[("conv", 3, 1, 8, 512)] * 3,
    ("conv", 5, 2, 4, 512),
]
TABLE_1_RIGHT = [
    ("deconv", 5, 4, 4, 512),
    ("conv", 3, 1, 4, 512),
    ("deconv", 3, 2, 8, 512),
    *[("conv", 3, 1, 8, 512)] * 2,
    ("deconv", 3, 2, 16, 256),
    *[("conv", 3, 1, 16, 256)] * 2,
    ("deconv", 3, 2, 32, 128),
    *[("conv", 3, 1, 32, 128)] * 2,
    ("deconv", 3, 2, 64, 64),
    *[("conv", 3, 1, 64, 64)] * 2,
    ("deconv", 3, 2, 128, 32),
    ("conv", 5, 1, 128, 1),
]
NETWORKS = sorted({name for phase in PAPER.phases for name in phase.learns})


@pytest.fixture(scope="module")
def paper():
    return SSLNet(PAPER.architecture)


def table_of(layers, maps):
    rows = []
    for layer in layers:
        maps = layer(maps)
        kind = "deconv" if isinstance(layer, keras.layers.Conv2DTranspose) else "conv"
        rows.append((kind, layer.kernel_size[0], layer.strides[0], *maps.shape[2:]))
    return rows


def kernel_shapes(network):
    return [tuple(weight.shape) for weight in network.weights if weight.name == "kernel"]


@pytest.mark.parametrize(("name", "channels"), [("silhouette_encoder", 1), ("image_encoder", 3)])
def test_the_image_encoders_follow_table_1(paper, name, channels):
    encoder = paper.get_layer(name)
    layers = encoder.convolutions.stack
    assert table_of(layers, tf.zeros([1, 128, 128, channels])) == TABLE_1_LEFT
    assert {layer.activation for layer in layers} == {keras.activations.relu}
    assert kernel_shapes(encoder)[-1] == (4 * 4 * 512, 512)
    assert encoder.dense.activation is keras.activations.linear


def test_the_silhouette_decoder_follows_table_1(paper):
    decoder = paper.silhouette_decoder
    assert table_of([*decoder.stack, decoder.logits], tf.zeros([1, 1, 1, 512])) == TABLE_1_RIGHT
    silhouettes = decoder(100 * tf.random.normal([1, 512], seed=0)).numpy()
    assert silhouettes.shape == (1, 128, 128, 1)
    assert 0 <= silhouettes.min() < silhouettes.max() <= 1


def test_the_other_sizes_are_the_papers(paper):
    pointwise = [(3, 64), (64, 128), (128, 128), (128, 256), (256, 512)]
    assert kernel_shapes(paper.point_encoder) == kernel_shapes(paper.posed_encoder) == pointwise
    assert kernel_shapes(paper.point_decoder) == [(512, 256), (256, 256), (256, 6144)]
    assert kernel_shapes(paper.pose_layer) == [(4 * 4 * 512, 6)]
    assert paper.image_encoder.count_params() == 20_955_360
    shapes = [part.shape for part in paper(tf.zeros([2, 128, 128, 3]))]
    assert shapes == [(2, 2048, 3), (2, 3, 3), (2, 3)]


def test_the_schedule_is_the_papers():
    epochs = [(phase.stage, phase.epochs) for phase in PAPER.phases]
    assert epochs == [(1, 500), (1, 500), (2, 15), (2, 15), (3, 1), (3, 29)]
    for phase in PAPER.phases:
        assert (phase.batch_size, phase.learning_rate) == (32, 1e-5)
        # Stage 2's losses are means over the pixels, where the others are sums.
        assert phase.weight_decay == 1e-5 / (128**2 if phase.stage == 2 else 1)
        assert phase.squared_chamfer
        assert not (phase.cosine_decay or phase.mirror or phase.recolour or phase.stretch)


def test_the_point_encoder_reads_every_point_in_any_order(paper):
    cloud = np.random.default_rng(0).normal(size=(1, 2048, 3)).astype(np.float32)
    features = paper.point_encoder(cloud)
    assert_allclose(paper.point_encoder(cloud[:, ::-1]), features, atol=1e-4)
    cloud[0, -1] = 10
    assert not np.allclose(paper.point_encoder(cloud), features, atol=1e-2)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("pools", [False, True])
def test_a_pointwise_layer_is_dense_norm_relu_and_max(training, pools):
    def values_gradients_and_statistics():
        rng = np.random.default_rng(0)
        points = tf.constant(rng.normal(1.4, 0.2, size=(2, 50, 3)), tf.float32)
        layer = PointwiseDense(8, pools)
        layer(points)
        for variable in layer.variables:
            low = 0 if "variance" in variable.name else -1
            variable.assign(rng.uniform(low, 1, variable.shape))
        with tf.GradientTape() as tape:
            tape.watch(points)
            outputs = layer(points, training=training)
            total = tf.reduce_sum(outputs * rng.normal(size=outputs.shape))
        return (
            outputs,
            *tape.gradient(total, [points, *layer.trainable_variables]),
            *layer.variables,
        )

    with plain_layers():
        expected = values_gradients_and_statistics()
    for ours, plain in zip(values_gradients_and_statistics(), expected, strict=True):
        assert_allclose(ours, plain, atol=2e-4 * np.abs(plain).max())


@pytest.mark.parametrize("kind", [NarrowConv2D, NarrowConv2DTranspose])
@pytest.mark.parametrize(
    ("channels", "filters", "size", "stride", "height", "width"),
    [
        *[(1, 4, 3, 1, 5, 8), (8, 8, 3, 1, 5, 6), (4, 1, 5, 1, 5, 12), (5, 3, 5, 1, 5, 9)],
        *[(4, 4, 3, 2, 5, 8), (4, 6, 5, 2, 4, 4), (4, 6, 5, 2, 5, 3), (4, 4, 3, 1, 2, 2)],
        *[(6, 4, 5, 4, 1, 1), (6, 4, 3, 2, 1, 1), (6, 4, 2, 1, 1, 1), (6, 4, 5, 2, 1, 1)],
    ],
)
def test_narrow_convolutions_are_keras_own(kind, channels, filters, size, stride, height, width):
    maps = tf.random.stateless_normal([2, height, width, channels], [0, 0])
    layer = kind(filters, size, stride, "same", activation="relu", bias_initializer="normal")

    def values_and_gradients():
        with tf.GradientTape() as tape:
            tape.watch(maps)
            outputs = layer(maps)
            total = tf.reduce_sum(tf.square(outputs))
        return outputs, *tape.gradient(total, [maps, *layer.trainable_variables])

    with plain_layers():
        expected = values_and_gradients()
    for ours, plain in zip(values_and_gradients(), expected, strict=True):
        assert_allclose(ours, plain, rtol=1e-4, atol=1e-4)


def test_equations_4_and_7():
    rng = np.random.default_rng(0)
    angles, shifts = rng.uniform(-4, 4, (2, 5, 3)).astype(np.float32)
    clouds = rng.normal(size=(5, 7, 3)).astype(np.float32)
    turns = Rotation.from_euler("ZYX", angles)
    expected = [turns[item].apply(clouds[item]) + shifts[item] for item in range(5)]
    assert_allclose(transform(clouds, rotations_from(angles), shifts), expected, atol=1e-5)


def test_the_seed_decides_the_first_weights():
    first, again, other = (SSLNet(QUICK.architecture, seed).get_weights() for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first[0], other[0])


def test_every_variable_of_every_network_is_restored(tmp_path):
    saved, restored = SSLNet(QUICK.architecture, 0), SSLNet(QUICK.architecture, 1)
    rng = np.random.default_rng(0)
    for variable in saved.variables:
        variable.assign(rng.normal(size=variable.shape))
    checkpoints.save(tmp_path / "all", checkpoints.groups_of(saved, NETWORKS))
    checkpoints.restore(tmp_path / "all", checkpoints.groups_of(restored, NETWORKS))
    assert any(variable.name == "moving_variance" for variable in restored.variables)
    for before, after in zip(saved.variables, restored.variables, strict=True):
        assert_array_equal(after.numpy(), before.numpy())


def test_variables_are_restored_by_name_or_else_by_position(tmp_path):
    first, second = keras.Variable([1.0]), keras.Variable([2.0])
    checkpoints.save(tmp_path / "saved", {"network": {"a": first, "b": second}})
    checkpoints.restore(tmp_path / "saved", {"network": {"b": first, "a": second}})
    assert (first[0], second[0]) == (2, 1)
    checkpoints.restore(tmp_path / "saved", {"network": {"renamed": first, "b": second}})
    assert (first[0], second[0]) == (1, 2)
