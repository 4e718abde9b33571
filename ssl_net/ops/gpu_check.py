"""Compares the results of a device's kernels with the CPU's."""

from typing import Any

import numpy as np
import tensorflow as tf

# Larger than a GPU's tile, and no multiple of one.
_N, _M, _MATCHED = 1100, 700, 300


def disagreement(raw_ops: Any, device: str, jit_compile: bool = False) -> str | None:
    """Returns a description of what fails or differs on `device`, or None if nothing does."""

    def answers(a: tf.Tensor, b: tf.Tensor) -> dict[str, tf.Tensor]:
        to_b, in_b, to_a, in_a = raw_ops.ssl_net_nearest_neighbors(a, b, [_N, 99], [77, _M])
        gradients = raw_ops.ssl_net_distance_gradient(a, b, to_b, in_b, a[..., 0])
        matched = raw_ops.ssl_net_match(a[:, :_MATCHED], b[:, :_MATCHED], tolerance=1e-4)
        return {
            "nearest distances": tf.concat([to_b, to_a], axis=1),
            "nearest points": tf.concat([in_b, in_a], axis=1),
            "gradients": tf.concat(list(gradients), axis=1),
            "matchings' costs": tf.reduce_mean(matched.distances, axis=1),
            "matchings' bounds": matched.bound,
            "approximate costs": raw_ops.ssl_net_approx_match(a, b).cost,
        }

    rng = np.random.default_rng(0)
    a, b = (rng.random((2, size, 3), np.float32) for size in (_N, _M))
    with tf.device("CPU:0"):
        expected = answers(a, b)
    tried = tf.function(answers, jit_compile=True, autograph=False) if jit_compile else answers
    try:
        with tf.device(device):
            found = {name: values.numpy() for name, values in tried(a, b).items()}
    except tf.errors.OpError as error:
        return f"a kernel failed ({error.message})"
    for name, values in expected.items():
        # Approximate matching amplifies rounding, and a matching is only as good as its tolerance.
        if not np.allclose(found[name], values, rtol=5e-4, atol=1e-5):
            return f"the {name} differ from the CPU's"
    return None
