import numpy as np
import pytest
import tensorflow as tf
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ssl_net import ops

DISTANCES = [(ops.chamfer_distance, twins.chamfer), (ops.earth_movers_distance, twins.emd)]
PAIR_OPS = [ops.nearest_neighbors, ops.chamfer_distance, ops.earth_movers_distance, ops.icp]


def clouds(seed, *shape):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (*shape, 3)).astype(np.float32)


def test_worked_values():
    a, b = [[[0, 0, 0], [1, 0, 0]]], [[[0, 0, 0], [0, 0, 2]]]
    assert_allclose(ops.chamfer_distance(a, b), [0.5 + 1])
    assert_allclose(ops.chamfer_distance(a, b, squared=True, reduction="sum"), [1 + 4])
    assert_allclose(ops.earth_movers_distance(a, b), [np.sqrt(5) / 2], rtol=1e-6)


@pytest.mark.parametrize(
    ("n", "m"), [(1, 1), (1, 40), (15, 17), (16, 33), (333, 100), (1500, 2048)]
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_nearest_neighbors_match_the_twin(n, m, offset):
    a, b = clouds(n, 3, n) + offset, clouds(m + 1, 3, m) + offset
    found = ops.nearest_neighbors(a, b)
    for item in range(3):
        squared = cdist(a[item], b[item], "sqeuclidean")
        for matrix, values, indices in ((squared, *found[:2]), (squared.T, *found[2:])):
            assert_allclose(values[item], matrix.min(axis=1), rtol=1e-5)
            assert_allclose(matrix[range(len(matrix)), indices[item]], matrix.min(1), rtol=1e-5)


def test_a_tie_goes_to_the_first_point():
    points = clouds(0, 1, 7)
    found = ops.nearest_neighbors(points, np.tile(points, (1, 9, 1)))
    assert_array_equal(found.index_a_to_b, [range(7)])


@pytest.mark.parametrize("seed", range(24))
def test_emd_is_within_its_tolerance_of_the_optimum(seed):
    rng = np.random.default_rng(seed)
    n = [1, 2, 17, 100, 301, 1024][seed % 6]
    a, b = clouds(seed, 2, n)
    a, b = [
        (a, b),
        (a, rng.permutation(a) + 0.01 * b),  # Close.
        (a, 1e-3 * b),  # What an untrained network emits.
        (np.round(2 * a), np.round(2 * b)),  # Ties and duplicates.
    ][seed // 6]
    scale = 10.0 ** rng.integers(-6, 7)
    a, b = (np.float32(scale * (cloud + 3)) for cloud in (a, b))
    best, found = twins.emd(a, b), float(ops.earth_movers_distance(a[None], b[None])[0])
    assert best * (1 - 1e-6) <= found <= best * (1 + 1e-4) + 2e-6 * scale


def test_emd_of_collapsed_and_of_equal_clouds():
    a = clouds(0, 1, 500)
    assert_allclose(ops.earth_movers_distance(0 * a, a), np.linalg.norm(a, axis=2).mean(), 1e-5)
    assert ops.earth_movers_distance(0 * a, 0 * a) == 0
    assert ops.earth_movers_distance(a, a[:, ::-1]) == 0


@pytest.mark.parametrize(("op", "twin"), DISTANCES)
def test_gradients_match_the_twins_slopes(op, twin):
    a, b = clouds(1, 2, 12)
    tensors = [tf.constant(a[None]), tf.constant(b[None])]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        distance = op(*tensors)
    for_a, for_b = map(tf.convert_to_tensor, tape.gradient(distance, tensors))
    assert_allclose(for_a[0], twins.numeric_gradient(lambda x: twin(x, b), a), atol=1e-5)
    assert_allclose(for_b[0], twins.numeric_gradient(lambda x: twin(a, x), b), atol=1e-5)


@pytest.mark.parametrize("op", [ops.chamfer_distance, ops.earth_movers_distance])
def test_the_gradient_at_zero_distance_is_zero(op):
    points = tf.Variable(clouds(0, 1, 20))
    with tf.GradientTape() as tape:
        distance = op(points, points.numpy())
    assert_array_equal(tape.gradient(distance, points), 0)


@pytest.mark.parametrize("seed", range(6))
def test_icp_matches_the_twin(seed):
    source = clouds(seed, 300) * (1, 0.6, 0.3)
    turn = Rotation.from_rotvec(0.3 * clouds(seed + 10, 1)[0])
    target = turn.apply(source[:250]) + 0.05 + 0.01 * clouds(seed + 20, 250)
    rotation, translation = ops.icp(source[None], target[None])
    expected = twins.icp(np.float32(source), np.float32(target))
    assert_allclose(rotation[0], expected[0], atol=1e-5)
    assert_allclose(translation[0], expected[1], atol=1e-5)
    assert_allclose(rotation[0], turn.as_matrix(), atol=0.05)


@pytest.mark.parametrize("squash", [(1, 1, -1), (1, 1, 0), (1, 0, 0), (0, 0, 0)])
def test_icp_returns_a_rotation_for_mirrored_and_flat_clouds(squash):
    source = clouds(0, 1, 50)
    rotation = ops.icp(source, source * squash)[0][0].numpy()
    assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-6)
    assert_allclose(np.linalg.det(rotation), 1, atol=1e-6)


@pytest.mark.parametrize(("n", "count"), [(1, 1), (17, 17), (500, 64)])
def test_farthest_points_match_the_twin(n, count):
    points = clouds(n, 2, n)
    expected = [twins.farthest_points(cloud, count) for cloud in points]
    assert_array_equal(ops.farthest_point_sample(points, count), expected)


def test_farthest_points_are_distinct_among_duplicates():
    assert_array_equal(ops.farthest_point_sample(np.ones((1, 21, 3)), 21), [range(21)])


@pytest.mark.parametrize("op", PAIR_OPS)
def test_shapes_may_be_unknown_until_run_time(op):
    a, b = clouds(0, 2, 2, 30)
    traced = tf.function(op, input_signature=[tf.TensorSpec(None)] * 2, autograph=False)
    tf.nest.map_structure(assert_array_equal, traced(a, b), op(a, b))
    for wrong in (b[:1], b[:, :0], b[..., :2]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            traced(a, wrong)


@pytest.mark.parametrize("op", PAIR_OPS)
@pytest.mark.parametrize(
    ("shape", "words"),
    [((2, 5, 2), "must have shape"), ((2, 0, 3), "at least one"), ((3, 5, 3), "as many clouds")],
)
def test_wrong_shapes_are_refused(op, shape, words):
    with pytest.raises(ValueError, match=words):
        op(clouds(0, 2, 5), np.zeros(shape))


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="equal size"):
        ops.earth_movers_distance(clouds(0, 1, 5), clouds(0, 1, 6))
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 65536"):
        ops.earth_movers_distance(*clouds(0, 2, 1, 65537))
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot choose 6 of 5"):
        ops.farthest_point_sample(clouds(0, 1, 5), 6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_coordinate_spoils_its_own_pair_alone(bad):
    a, b = clouds(0, 2, 2, 40)
    b[1, 7, 1] = bad
    results = [op(a, b) for op, _ in DISTANCES] + [*ops.icp(a, b), ops.nearest_neighbors(a, b)[0]]
    for result in results:
        assert np.isfinite(result[0]).all()
        assert np.isnan(result[1]).all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be finite"):
        ops.farthest_point_sample(b, 3)
