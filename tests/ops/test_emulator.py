"""The emulator must notice broken kernels, and the launchers must know when to use the host."""

import collections
import functools
import shutil
import types

import pytest
import tensorflow as tf
import test_kernels
from numpy.testing import assert_array_equal
from support import emulator
from support.twins import clouds
from test_kernels import UNPADDED

from ssl_net.ops import builder, gpu_check, library

pytestmark = pytest.mark.skipif(not emulator.ORDERS, reason="the emulator needs Linux")

NEIGHBORS = functools.partial(test_kernels.test_nearest_neighbors_match_the_twin, n=2100, m=600)
GRADIENTS = functools.partial(
    test_kernels.test_gradients_add_up_every_pull_and_repeat, squared=True
)
MASS = functools.partial(test_kernels.test_approximate_matching_follows_its_formulas, n=33, m=600)
MATCHING = functools.partial(
    test_kernels.test_a_matching_is_one_to_one_and_proves_its_tolerance, n=100, tolerance=0.1
)


def changed(tmp_path, file, old, new):
    """The kernels, compiled with the first `old` in one file replaced."""
    sources = shutil.copytree(builder.SOURCES / "kernels", tmp_path / "kernels")
    path = sources / "cuda" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return [emulator.compile_kernels(sources, tmp_path / "kernels.so")]


@pytest.mark.parametrize(
    ("file", "barrier", "check"),
    [
        ("nearest_neighbors.cu", "__syncthreads();", NEIGHBORS),
        ("nearest_neighbors.cu", "__syncwarp();", NEIGHBORS),
        ("distance_gradient.cu", "__syncthreads();", GRADIENTS),
        ("approx_match.cu", "__syncthreads();", MASS),
        ("device.h", "__syncthreads();", MATCHING),
    ],
)
def test_a_missing_barrier_fails_a_test(tmp_path, file, barrier, check):
    files = changed(tmp_path, file, barrier, "")
    with pytest.raises((AssertionError, emulator.KernelFault)):
        for order in emulator.ORDERS:
            check(functools.partial(emulator.run, order, files=files))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("j < kTileColumns;", "j <= kTileColumns;", "global-buffer-overflow"),
        ("k || i >= side.size", "k || i > side.size", "heap-buffer-overflow"),
        ("if (isnan(scale) ||", "if (threadIdx.x >= 96 || isnan(scale) ||", "barrier"),
    ],
)
def test_an_overrun_or_a_skipped_barrier_is_named(tmp_path, old, new, fault):
    files = changed(tmp_path, "nearest_neighbors.cu", old, new)
    with pytest.raises(emulator.KernelFault, match=fault):
        NEIGHBORS(functools.partial(emulator.run, "forward", files=files))


def test_a_matching_does_not_depend_on_the_order_of_threads():
    a, b = clouds(0, 2, 2, 200)
    first, *others = (
        emulator.run(order, "match", a, b, tolerance=0.01) for order in emulator.ORDERS
    )
    for other in others:
        for ours, theirs in zip(first, other, strict=True):
            assert_array_equal(ours, theirs)


def test_without_kernels_the_host_does_the_work():
    a, b = clouds(0, 2, 3, 50)
    found = emulator.run("forward", "nearest_neighbors", a, b, *UNPADDED, files=[], host_cores=2)
    assert_array_equal(found[1], library.run("nearest_neighbors", a, b, *UNPADDED)[1])


def test_a_few_large_matchings_go_to_the_host_and_many_small_ones_do_not():
    match = functools.partial(
        emulator.run, "forward", "match", files=["no such file"], host_cores=2, tolerance=0.1
    )
    assert len(match(*clouds(0, 2, 2, 2048))[0]) == 2
    with pytest.raises(emulator.KernelFault, match="cuModuleLoad failed"):
        match(*clouds(0, 2, 64, 128))


def test_the_kernels_pass_the_check_that_a_gpu_must_pass():
    on_cpu, calls = library.load().raw_ops, collections.Counter()

    def emulated_the_second_time(kernel, *inputs, **settings):
        expected = getattr(on_cpu, f"ssl_net_{kernel}")(*inputs, **settings)
        calls[kernel] += 1
        if calls[kernel] == 1:
            return expected
        arrays = [tf.convert_to_tensor(values).numpy() for values in inputs]
        return expected._make(
            map(tf.constant, emulator.run("reverse", kernel, *arrays, **settings))
        )

    kernels = ("nearest_neighbors", "distance_gradient", "match", "approx_match")
    raw_ops = {f"ssl_net_{k}": functools.partial(emulated_the_second_time, k) for k in kernels}
    assert gpu_check.disagreement(types.SimpleNamespace(**raw_ops), "CPU:0") is None
    assert set(calls.values()) == {2}
