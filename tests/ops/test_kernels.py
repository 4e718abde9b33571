"""Each kernel against its twin: one body for every device, with and without XLA.

The CUDA kernels also run in an emulator, so these tests cover them on a machine without a GPU.
"""

import functools

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from support import emulator, twins
from support.twins import clouds

from ssl_net.machine import core_count
from ssl_net.ops import library

UNPADDED = (np.zeros(0, np.int32),) * 2
PAIRS = {
    "unrelated": lambda a, b: (a, b),
    "close": lambda a, b: (a, a[::-1] + 0.01 * b),
    "equal": lambda a, b: (a, a[::-1]),
    "blob": lambda a, b: (a, 1e-3 * b),
    "blob first": lambda a, b: (1e-3 * b, a),
    "collapsed": lambda a, b: (a, 0 * b),
    "both collapsed": lambda a, b: (0 * a, 0 * b + 1),
    "grid": lambda a, b: (np.round(4 * a), np.round(4 * b)),
    "line": lambda a, b: (a * [1, 0, 0], b * [1, 0, 0]),
    "apart": lambda a, b: (a, b + 300),
    "outlier": lambda a, b: (a, np.vstack([b[1:], [1e4, 0, 0]])),
}


def in_tensorflow(device, compiled, kernel, *inputs, **settings):
    op = functools.partial(library.run, kernel, **settings)
    # Or a GPU would leave some of these problems to the host.
    library.load().use_cuda(host_cores=0)
    try:
        with tf.device(device):
            found = (tf.function(op, jit_compile=True, autograph=False) if compiled else op)(
                *inputs
            )
        return list(map(np.asarray, found if isinstance(found, list | tuple) else [found]))
    finally:
        library.load().use_cuda(core_count())


RUNNERS = {
    f"{device}{' XLA' * compiled}": functools.partial(in_tensorflow, device, compiled)
    for device in (["CPU", "GPU"] if tf.config.list_physical_devices("GPU") else ["CPU"])
    for compiled in (False, True)
} | {f"emulated {order}": functools.partial(emulator.run, order) for order in emulator.ORDERS}


@pytest.fixture(params=RUNNERS)
def kernel(request):
    return RUNNERS[request.param]


def hard_pairs(n, seed):
    """A batch with a pair of each kind, each at its own scale and offset."""
    rng = np.random.default_rng(seed)
    pairs = np.array([make(*clouds(rng, 2, n)) for make in PAIRS.values()])
    offsets = rng.choice([0, 3, -1000], (len(pairs), 1, 1, 3))
    scales = 10.0 ** rng.integers(-25, 26, (len(pairs), 1, 1, 1))
    return np.float32(scales * (pairs + offsets)).swapaxes(0, 1)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 40), (15, 17), (16, 33), (333, 257), (2100, 600)])
def test_nearest_neighbors_match_the_twin(kernel, n, m):
    a, b = hard_pairs(max(n, m), seed=n)
    a, b = a[:, :n], b[:, :m]
    found = kernel("nearest_neighbors", a, b, *UNPADDED)
    for pair, kind in enumerate(PAIRS):
        distances = cdist(a[pair], b[pair])
        for matrix, values, partners in ((distances, *found[:2]), (distances.T, *found[2:])):
            nearest = matrix.min(axis=1)
            assert_allclose(values[pair], nearest, rtol=1e-6, err_msg=kind)
            assert_allclose(matrix[range(len(matrix)), partners[pair]], nearest, rtol=1e-6)


def test_a_tie_goes_to_the_first_point(kernel):
    a, b = np.round(6 * clouds(0, 2, 1, 1300))
    found = kernel("nearest_neighbors", a, b, *UNPADDED, squared=True)
    squared = cdist(a[0], b[0], "sqeuclidean")
    expected = squared.min(1), squared.argmin(1), squared.min(0), squared.argmin(0)
    assert_array_equal(np.vstack(found), expected)


def test_padding_is_never_read(kernel):
    a, b = clouds(0, 4, 300), clouds(1, 4, 70)
    a_lengths, b_lengths = np.int32([[300, 1, 257, 16], [1, 70, 33, 64]])
    for pair in range(4):
        a[pair, a_lengths[pair] :], b[pair, b_lengths[pair] :] = np.nan, 0
    found = kernel("nearest_neighbors", a, b, a_lengths, b_lengths)
    for pair, (n, m) in enumerate(zip(a_lengths, b_lengths, strict=True)):
        distances = cdist(a[pair, :n], b[pair, :m])
        for matrix, values, partners in ((distances, *found[:2]), (distances.T, *found[2:])):
            padding = (0, values.shape[1] - len(matrix))
            assert_allclose(values[pair], np.pad(matrix.min(1), padding), rtol=1e-6)
            assert_array_equal(
                partners[pair], np.pad(matrix.argmin(1), padding, constant_values=-1)
            )


@pytest.mark.parametrize("squared", [False, True])
def test_gradients_add_up_every_pull_and_repeat(kernel, squared):
    a, b = clouds(0, 2, 3000), clouds(1, 2, 5)
    a[:, 0] = b[:, 0]
    partners = np.random.default_rng(0).integers(-1, 4, (2, 3000), np.int32)
    partners[:, 0] = 0
    weights = clouds(2, 2, 3000)[..., 0] * np.float32([[1e-12], [1e12]])
    ahead = np.float64(a) - np.take_along_axis(b, partners[..., None], axis=1)
    distances = np.linalg.norm(ahead, axis=2)
    factors = 2 * weights if squared else weights / np.where(distances > 0, distances, np.inf)
    slopes = ahead * (factors * (partners >= 0))[..., None]
    pulls = -np.einsum("bij,bik->bjk", partners[..., None] == np.arange(5), slopes)

    inputs = (a, b, np.float32(distances ** (1 + squared)), partners, weights)
    for_a, for_b = kernel("distance_gradient", *inputs, squared=squared)
    assert_allclose(for_a, slopes, rtol=1e-5)
    assert_allclose(for_b, pulls, rtol=2e-4)
    assert_array_equal(kernel("distance_gradient", *inputs, squared=squared)[1], for_b)


def test_a_pull_is_kept_beside_far_larger_ones_and_bad_ones(kernel):
    a, b = clouds(0, 1, 1500) + 2, clouds(1, 1, 1100)
    partners = np.random.default_rng(0).permutation(np.arange(1500, dtype=np.int32) % 1100)[None]
    weights = np.float32(10.0 ** (partners % 61 - 30))
    weights[partners == 700] = np.nan
    slopes = 2 * weights[..., None] * (np.float64(a) - b[0, partners])
    pulls = np.zeros(b.shape)
    np.subtract.at(pulls[0], partners, slopes)
    found = kernel(
        "distance_gradient", a, b, np.ones_like(weights), partners, weights, squared=True
    )
    assert_allclose(found[0], slopes, rtol=1e-5)
    assert_allclose(found[1], pulls, rtol=1e-5)


@pytest.mark.parametrize(
    ("n", "tolerance"),
    [(1, 1e-4), (2, 0), (3, 1e-4), (17, 0), (100, 0.1), (129, 1e-6), (301, 0), (600, 1e-4)],
)
def test_a_matching_is_one_to_one_and_proves_its_tolerance(kernel, n, tolerance):
    a, b = hard_pairs(n, seed=n)
    found = kernel("match", a, b, tolerance=tolerance)
    for kind, *pair in zip(PAIRS, a, b, *found, strict=True):
        check_matching(kind, *pair, tolerance)
        assert pair[4] <= twins.emd(*pair[:2]) * (1 + 1e-12), kind


def test_a_large_matching_proves_its_tolerance(kernel):
    a, b = clouds(0, 2, 1, 2100)
    found = kernel("match", a, b, tolerance=1e-4)
    check_matching("large", a[0], b[0], *(part[0] for part in found), 1e-4)


def check_matching(kind, a, b, distances, partners, bound, prices, tolerance):
    assert_array_equal(np.sort(partners), range(len(a)), kind)
    assert_allclose(distances, np.linalg.norm(np.float64(a) - b[partners], axis=1), rtol=1e-6)
    assert bound <= twins.lower_bound(a, b, prices), kind
    cost, extent = distances.mean(dtype=float), np.ptp(np.float64([*a, *b]), axis=0).max()
    assert cost - bound <= max(tolerance * cost, 1e-6 * extent), kind


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 20), (64, 64), (150, 101), (33, 600)])
def test_approximate_matching_follows_its_formulas(kernel, n, m):
    a, b = clouds(n, 3, n), clouds(m + 1, 3, m)
    b[1] *= 0.01
    b[2, 0] = a[2, 0]
    found = kernel("approx_match", a, b)
    for pair in range(3):
        cost, *gradients = twins.approx_match(a[pair], b[pair])
        assert_allclose(found[0][pair], cost, rtol=2e-4)
        for ours, expected in zip(found[1:], gradients, strict=True):
            assert np.linalg.norm(ours[pair] - expected) <= 5e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("scale", [1, 2.0**-80, 2.0**80])
def test_icp_matches_the_twin(kernel, scale):
    source = np.float32(clouds(0, 6, 300) * (1, 0.6, 0.3))
    turns = Rotation.from_rotvec(0.3 * clouds(1, 6)).as_matrix()
    target = np.float32(source[:, :250] @ turns.mT + 0.05 + 0.01 * clouds(2, 6, 250))
    rotations, translations = kernel(
        "icp", scale * source, scale * target, count=1000, tolerance=1e-10 * scale
    )
    for pair in range(6):
        rotation, translation = twins.icp(source[pair], target[pair])
        assert_allclose(rotations[pair], rotation, atol=1e-5)
        assert_allclose(translations[pair] / scale, translation, atol=1e-5)
    assert_allclose(rotations, turns, atol=0.05)


def test_icp_returns_a_rotation_for_any_pair(kernel):
    a, b = hard_pairs(50, seed=0)
    for target in (b, a * np.float32([1, 1, -1])):
        rotations, translations = kernel("icp", a, target, count=50, tolerance=0.0)
        assert_allclose(rotations @ rotations.mT, [np.eye(3)] * len(a), atol=1e-6)
        assert_allclose(np.linalg.det(rotations), 1, atol=1e-6)
        assert np.isfinite(translations).all()


@pytest.mark.parametrize(("n", "count"), [(1, 1), (17, 17), (500, 64), (4200, 40)])
def test_farthest_points_match_the_twin(kernel, n, count):
    points = clouds(n, 3, n)
    points[1] = np.round(64 * points[1])
    points[2] *= 2.0**-90
    expected = [twins.farthest_points(cloud, count) for cloud in points]
    assert_array_equal(kernel("farthest_point_sample", points, count=count)[0], expected)


def test_farthest_points_are_distinct_among_duplicates(kernel):
    (chosen,) = kernel("farthest_point_sample", np.ones((1, 300, 3), np.float32), count=300)
    assert_array_equal(chosen, [range(300)])


@pytest.mark.parametrize("name", ["nearest_neighbors", "match", "approx_match", "icp"])
def test_a_bad_coordinate_spoils_its_own_pair_alone(kernel, name):
    a, b = clouds(0, 2, 5, 40)
    a[1, 39, 0], a[2, 0, 1], b[3, 7, 2], b[4, 35, 0] = np.nan, np.inf, np.nan, -np.inf
    for result in kernel(name, a, b, *(UNPADDED if name == "nearest_neighbors" else ())):
        if result.dtype == np.float32:
            assert np.isfinite(result[0]).all()
            assert np.isnan(result[1:]).all()
        else:
            assert np.isin(result, range(40)).all()
