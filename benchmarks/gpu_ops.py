"""Times the CUDA kernels beside their peers, through `jax.ffi`, and checks that the answers agree.

HIGHWAY=DIR python benchmarks/gpu_ops.py [--meshes=DIR] [--peak=TFLOPS] [--peers=jax.jit,plain]

It needs JAX, and PyTorch and CuPy for their peers. `jax_harness.py` explains HIGHWAY.
"""

import os
from pathlib import Path
from typing import Any

import jax
import jax_harness
import numpy as np
from absl import app, flags
from gpu_peers import PEERS, Work
from surfaces import Surfaces
from timing import timed

from ssl_net.machine import core_count

MESHES = flags.DEFINE_string("meshes", None, "A folder to sample. (default: generated shapes)")
PEAK = flags.DEFINE_float("peak", None, "The card's float32 TFLOP/s, to state our share of.")
NAMES = flags.DEFINE_list("peers", ",".join(PEERS), "Which to time.")

# Three differences, three products and two sums, counted once for both directions.
_OPERATIONS_A_PAIR = 8
_TOLERANCE = 1e-4


@jax.jit
def _chamfer(a: jax.Array, b: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    unpadded = (np.zeros(0, np.int32),) * 2
    to_b, in_b, to_a, in_a = jax_harness.run("nearest_neighbors", a, b, *unpadded, squared=True)
    ones = jax.numpy.ones_like(to_b)
    from_a = jax_harness.run("distance_gradient", a, b, to_b, in_b, ones, squared=True)
    from_b = jax_harness.run("distance_gradient", b, a, to_a, in_a, ones, squared=True)
    return to_b.sum() + to_a.sum(), from_a[0] + from_b[1], from_a[1] + from_b[0]


@jax.jit
def _emd(a: jax.Array, b: jax.Array) -> jax.Array:
    return jax_harness.run("match", a, b, tolerance=_TOLERANCE)[0].mean(axis=1)


def _warm(work: Work) -> tuple[Any, float]:
    work()
    return timed(work)


def _on(device: Any, function: Any, *clouds: np.ndarray) -> Work:
    placed = jax.device_put(clouds, device)
    return lambda: jax.block_until_ready(function(*placed))


def time_chamfer(surfaces: Surfaces) -> None:
    print("Chamfer, forward and backward, 32 x 2048 points")
    for kind, (a, b) in surfaces.pairs(32, 2048).items():
        ours, seconds = _warm(_on(jax.devices()[0], _chamfer, a, b))
        rate = _OPERATIONS_A_PAIR * len(a) * a.shape[1] ** 2 / seconds / 1e12
        share = f", {rate / PEAK.value:.0%} of the peak" if PEAK.value else ""
        print(f"{kind:<10}{'ours':<15}{1e3 * seconds:9.3f} ms  {rate:.2f} TFLOP/s{share}")
        for name in NAMES.value:
            theirs, their_seconds = _warm(PEERS[name](a, b))
            # Rounding may give a few points other partners, so gradients agree only as a whole.
            for own, other, share_off in zip(ours, theirs, (1e-4, 2e-2, 2e-2), strict=True):
                error = np.linalg.norm(np.ravel(own - np.array(other.tolist())))
                assert error <= share_off * np.linalg.norm(np.ravel(own)), f"{name} disagrees"
            print(f"{'':<10}{name:<15}{1e3 * their_seconds:9.3f} ms{their_seconds / seconds:7.1f}x")


def time_emd(surfaces: Surfaces) -> None:
    print(f"\nEMD, 256 x 1024 points: the device, and then {core_count()} CPU cores")
    for kind, (a, b) in surfaces.pairs(256, 1024).items():
        ours, seconds = _warm(_on(jax.devices()[0], _emd, a, b))
        expected, on_cpu = _warm(_on(jax.devices("cpu")[0], _emd, a, b))
        np.testing.assert_allclose(ours, expected, rtol=2 * _TOLERANCE)
        print(f"{kind:<10}{1e3 * seconds:9.1f} ms{1e3 * on_cpu:9.1f} ms{on_cpu / seconds:7.1f}x")


def main(_: list[str]) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The peers need memory too.
    surfaces = Surfaces(Path(MESHES.value) if MESHES.value else None)
    print(f"Device: {jax.devices()[0].device_kind}\nShapes: {surfaces.description}\n")
    time_chamfer(surfaces)
    time_emd(surfaces)


if __name__ == "__main__":
    app.run(main)
