"""Ctrl-C during compiled work."""

import signal
import subprocess
import sys
import time

import numpy as np
import tensorflow as tf
from numpy.testing import assert_array_equal

from ssl_net import ops

_ANNOUNCING_THE_MATCH = """if True:
    import signal, sys
    from ssl_net.commands.main import main
    from ssl_net.ops import library

    def announced(kernel, *inputs, run=library.run, **settings):
        if kernel == "match":
            print("matching", flush=True)
        return run(kernel, *inputs, **settings)

    library.run = announced
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(sys.argv[1:])
"""


def test_ctrl_c_ends_a_large_emd_at_once():
    for name, cloud in zip("ab", np.random.default_rng(0).random((2, 65536, 3)), strict=True):
        np.save(name, cloud * ([1, 0.01, 0.01] if name == "a" else 1))
    command = [sys.executable, "-c", _ANNOUNCING_THE_MATCH, "distance", "a.npy", "b.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"matching\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=5) == 130
            assert process.stderr.read().endswith(b"ssl-net distance: interrupted\n")
        finally:
            process.kill()


def test_large_arrays_are_matched_as_tensors_are_and_tensors_keep_their_gradient():
    a, b = np.random.default_rng(0).random((2, 2100, 3), np.float32)
    variable = tf.Variable(a)
    with tf.GradientTape() as tape:
        expected = ops.optimal_matching(variable, b)
    assert np.any(tape.gradient(expected.distance, variable))
    for found, values in zip(ops.optimal_matching(a, b), expected, strict=True):
        assert_array_equal(found, values)
