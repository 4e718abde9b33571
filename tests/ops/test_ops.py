"""`ssl_net.ops` as users call it. `test_kernels.py` checks the kernels' answers in depth."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from support import twins
from support.twins import clouds

from ssl_net import ops


def squared_chamfer(a, b):
    return ops.chamfer_distance(a, b, squared=True, reduction="sum")


def sample(a, _):
    return ops.farthest_point_sample(a, 3)


def gradients_of(distance):
    def gradients(a, b):
        with tf.GradientTape() as tape:
            tape.watch([a, b])
            value = distance(a, b)
        return tape.gradient(value, [a, b])

    return gradients


def assert_same(found, expected, **tolerances):
    tf.nest.map_structure(lambda x, y: assert_allclose(x, y, **tolerances), found, expected)


DISTANCES = [ops.chamfer_distance, ops.earth_movers_distance, ops.approx_match_cost]
PAIR_OPS = [*DISTANCES, ops.nearest_neighbors, ops.optimal_matching, ops.icp]
EVERY_OP = [*PAIR_OPS, sample]


def test_worked_values():
    a, b = [[[0, 0, 0], [1, 0, 0]]], [[[0, 0, 0], [0, 0, 2]]]
    assert_allclose(ops.chamfer_distance(a, b), [0.5 + 1])
    assert_allclose(squared_chamfer(a, b), [1 + 4])
    assert_array_equal(ops.nearest_neighbors(a, b), [[[0, 1]], [[0, 0]], [[0, 4]], [[0, 0]]])
    assert_array_equal(ops.nearest_neighbors(a, b, squared=False).distance_b_to_a, [[0, 2]])
    assert_allclose(ops.earth_movers_distance(a, b), [np.sqrt(5) / 2], rtol=1e-6)
    assert_allclose(ops.approx_match_cost([[0, 0, 0]], [[0, 3, 4], [0, 5, 0]]), 5, rtol=1e-6)


@pytest.mark.parametrize("tolerance", [{}, {"tolerance": 0.3}])
def test_a_matching_brings_its_proof(tolerance):
    a, b = clouds(0, 2, 400)
    distance, partners, bound, prices = ops.optimal_matching(a, b, **tolerance)
    assert_allclose(distance, np.linalg.norm(a - b[partners], axis=1).mean(), rtol=1e-6)
    assert bound <= twins.lower_bound(a, b, prices) <= twins.emd(a, b) <= distance * (1 + 1e-6)
    gap = 1 - bound / distance
    assert 1e-4 < gap <= 0.3 if tolerance else gap <= 1e-4


def test_equal_clouds_are_at_distance_zero():
    a = clouds(0, 500)
    assert ops.earth_movers_distance(a, a[::-1]) == 0
    assert ops.chamfer_distance(a, a[::-1]) == 0


@pytest.mark.parametrize(
    ("op", "twin"),
    [
        (ops.chamfer_distance, twins.chamfer),
        (squared_chamfer, lambda a, b: twins.chamfer(a, b, 2, np.sum)),
        (ops.earth_movers_distance, twins.emd),
    ],
)
def test_gradients_match_the_twins_slopes(op, twin):
    a, b = clouds(1, 2, 12)
    for_a, for_b = gradients_of(op)(tf.constant(a), tf.constant(b))
    assert_allclose(for_a, twins.numeric_gradient(lambda x: twin(x, b), a), atol=1e-5)
    assert_allclose(for_b, twins.numeric_gradient(lambda x: twin(a, x), b), atol=1e-5)


def test_the_approximate_gradient_holds_the_matching_constant():
    a, b = clouds(1, 12), clouds(2, 7)
    found = gradients_of(lambda a, b: 3 * ops.approx_match_cost(a, b))(*map(tf.constant, (a, b)))
    assert_same(found, [3 * part for part in twins.approx_match(a, b)[1:]], atol=1e-4)


@pytest.mark.parametrize("op", [ops.chamfer_distance, squared_chamfer, ops.earth_movers_distance])
def test_second_derivatives_are_the_gradients_slopes(op):
    a, b, direction = map(tf.constant, clouds(1, 3, 6))

    def slope(a, b):
        return tf.reduce_sum(gradients_of(op)(a, b)[0] * direction)

    expected = twins.numeric_gradient(lambda x: slope(tf.constant(x, tf.float32), b), a, 1e-3)
    assert_allclose(gradients_of(slope)(a, b)[0], expected, atol=2e-3)


@pytest.mark.parametrize("op", DISTANCES)
def test_a_persistent_tape_works_around_a_function(op):
    a, b = map(tf.Variable, clouds(0, 2, 1, 9))
    with tf.GradientTape(persistent=True) as tape:
        distance = tf.function(op)(a, b)
    assert_same(tape.gradient(distance, [a, b]), gradients_of(op)(a, b))


@pytest.mark.parametrize("op", DISTANCES)
def test_the_gradient_at_zero_distance_is_zero(op):
    points = tf.constant([[0.0, 0, 0], [1, 2, 3]])
    assert_allclose(gradients_of(op)(points, points + 0), 0, atol=1e-6)


@pytest.mark.parametrize("op", [*DISTANCES, squared_chamfer])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bad_coordinate_spoils_its_pairs_value_and_gradient(op, bad, dtype):
    a, b = clouds(0, 2, 2, 40).astype(dtype)
    b[1, 7, 1] = bad
    for result in (op(a, b), *gradients_of(op)(tf.constant(a), tf.constant(b))):
        assert np.isfinite(result[0]).all()
        assert np.isnan(result[1]).all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be finite"):
        ops.farthest_point_sample(b, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_padded_batch_equals_its_pairs_alone(dtype, reduction):
    a, b = clouds(0, 2, 2, 30).astype(dtype)
    lengths = {"a_lengths": [30, 4], "b_lengths": np.int64([11, 30])}
    a[1, 4:], b[0, 11:] = np.nan, 0

    def chamfer(a, b, **lengths):
        return ops.chamfer_distance(a, b, reduction=reduction, **lengths)

    found = gradients_of(lambda a, b: chamfer(a, b, **lengths))(tf.constant(a), tf.constant(b))
    for pair, (n, m) in enumerate(zip(*lengths.values(), strict=True)):
        alone = tf.constant(a[pair, :n]), tf.constant(b[pair, :m])
        assert_allclose(chamfer(a, b, **lengths)[pair], chamfer(*alone), rtol=1e-6)
        for padded, gradient in zip(found, gradients_of(chamfer)(*alone), strict=True):
            assert_allclose(padded[pair], np.pad(gradient, [(0, 30 - len(gradient)), (0, 0)]))


@pytest.mark.parametrize("op", EVERY_OP)
@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16, tf.float64, tf.int64])
def test_any_real_type_gives_the_float32_answer(op, dtype):
    a, b = np.round(100 * clouds(0, 2, 2, 20))
    assert_same(op(tf.cast(a, dtype), tf.cast(b, dtype)), op(a, b), rtol=1e-6)


@pytest.mark.parametrize("op", [*DISTANCES, sample])
def test_float64_keeps_its_digits_far_from_the_origin(op):
    a, b = np.float64(clouds(0, 2, 2, 50))
    on_a_map = [5e6, -4e7, 100]
    assert_allclose(op(a + on_a_map, b + on_a_map), op(a, b), rtol=2e-4)


def test_icp_in_float64_moves_the_points_that_it_was_given():
    target = np.float64(clouds(0, 50)) + 100
    rotation, translation = ops.icp(target + 0.01, target)
    assert_allclose((target + 0.01) @ rotation.numpy().T + translation, target, atol=1e-4)


@pytest.mark.parametrize("op", EVERY_OP)
def test_a_single_cloud_gives_results_with_no_batch_axis(op):
    a, b = clouds(0, 2, 1, 20)
    expected = tf.nest.map_structure(lambda result: result[0], op(a, b))
    assert_same(op(a[0], b[0]), expected, strict=True)
    traced = tf.function(op).get_concrete_function(a[0], b[0]).structured_outputs
    assert [x.shape for x in tf.nest.flatten(traced)] == [
        x.shape for x in tf.nest.flatten(expected)
    ]


@pytest.mark.parametrize("op", EVERY_OP)
def test_an_empty_batch_gives_empty_results(op):
    assert all(len(result) == 0 for result in tf.nest.flatten(op(*clouds(0, 2, 0, 5))))


@pytest.mark.parametrize("op", [*EVERY_OP, *map(gradients_of, DISTANCES)])
@pytest.mark.parametrize("jit_compile", [False, True])
def test_shapes_may_be_unknown_until_run_time(op, jit_compile):
    traced = tf.function(op, input_signature=[tf.TensorSpec(None)] * 2, jit_compile=jit_compile)
    for shape in [(2, 30), (7,)]:
        a, b = map(tf.constant, clouds(0, 2, *shape))
        assert_same(traced(a, b), op(a, b), rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("op", PAIR_OPS)
@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize(
    ("shape", "words"),
    [((2, 5, 2), "must have shape"), ((2, 0, 3), "at least one"), ((3, 5, 3), "as many clouds")],
)
def test_wrong_shapes_are_refused(op, jit_compile, shape, words):
    a, b = clouds(0, 2, 5), np.zeros(shape, np.float32)
    with pytest.raises(ValueError, match=words):
        op(a, b)
    unknown = [tf.TensorSpec([None] * 3)] * 2
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"b must (have shape|hold at least)"):
        tf.function(op, input_signature=unknown, jit_compile=jit_compile)(a, b)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: ops.earth_movers_distance(a, a[:, :4]), "equal size; a has 5 and b has 4"),
        (lambda a: ops.earth_movers_distance(a, a, tolerance=np.nan), "tolerance"),
        (lambda a: ops.earth_movers_distance(*clouds(0, 2, 2**16 + 1)), "at most 65536"),
        (lambda a: ops.approx_match_cost(a[0], clouds(0, 2**17 + 1)), "b must .* at most 131072"),
        (lambda a: ops.chamfer_distance(a, a[0]), "both batches or neither"),
        (lambda a: ops.chamfer_distance(a, 1j * a), "real numbers"),
        (lambda a: ops.chamfer_distance(a, a, a_lengths=[5, 0]), "a_lengths must be from 1 to 5"),
        (lambda a: ops.chamfer_distance(a, a, b_lengths=[6, 1]), "b_lengths must be from 1 to 5"),
        (lambda a: ops.chamfer_distance(a, a, b_lengths=[]), "one number for each of 2"),
        (lambda a: ops.chamfer_distance(a, a, b_lengths=[1.5, 2]), "integers"),
        (lambda a: ops.farthest_point_sample(a, 6), "cannot choose 6 of 5"),
        (lambda a: ops.farthest_point_sample(a, 0), "at least 1"),
        (lambda a: ops.icp(a, a, max_rounds=-1), "max_rounds"),
    ],
)
def test_impossible_requests_are_refused_by_name(call, words):
    with pytest.raises((ValueError, TypeError, tf.errors.InvalidArgumentError), match=words):
        call(clouds(0, 2, 5))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_lengths_may_be_unknown_until_run_time(jit_compile):
    a, b = clouds(0, 2, 1, 9)
    traced = tf.function(lambda n: ops.chamfer_distance(a, b, a_lengths=n), jit_compile=jit_compile)
    with tf.device("CPU"):
        assert_allclose(traced(tf.constant([4])), ops.chamfer_distance(a[:, :4], b), rtol=1e-6)
        with pytest.raises(tf.errors.OpError, match="a_lengths must be from 1 to 9, not 10"):
            traced(tf.constant([10]))


def test_xla_refuses_a_size_that_depends_on_values():
    def right_half(a):
        return ops.chamfer_distance(tf.boolean_mask(a, a[:, 0] > 0), a)

    with pytest.raises(tf.errors.InvalidArgumentError, match="may not depend"):
        tf.function(right_half, jit_compile=True)(clouds(0, 9))


@pytest.mark.parametrize(
    ("loss", "op"),
    [
        (ops.ChamferLoss(squared=True, point_reduction="sum"), squared_chamfer),
        (ops.EarthMoversLoss(tolerance=1e-5), ops.earth_movers_distance),
        (ops.ApproxMatchLoss(), ops.approx_match_cost),
    ],
)
@pytest.mark.parametrize(("policy", "jit_compile"), [("float32", False), ("mixed_float16", True)])
def test_a_users_model_learns_and_reloads(loss, op, policy, jit_compile):
    keras.utils.set_random_seed(0)
    codes, truths = np.eye(4), clouds(0, 4, 16)
    layers = [keras.layers.Dense(48, dtype=policy), keras.layers.Reshape((16, 3), dtype=policy)]
    model = keras.Sequential([keras.Input([4]), *layers])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(0.01), initial_scale=64)
    model.compile(optimizer, loss, jit_compile=jit_compile)
    first = model.evaluate(codes, truths, verbose=0)
    assert_allclose(first, np.mean(op(truths, model(codes))), rtol=1e-3)
    model.fit(np.tile(codes, (30, 1)), np.tile(truths, (30, 1, 1)), batch_size=4, verbose=0)
    trained = model.evaluate(codes, truths, verbose=0)
    assert trained < first / 2

    model.save("model.keras")
    reloaded = keras.saving.load_model("model.keras")
    assert reloaded.loss.get_config() == loss.get_config()
    assert_allclose(reloaded.evaluate(codes, truths, verbose=0), trained, rtol=1e-3)
