"""Times the CUDA kernels beside their peers, through `jax.ffi`, and checks that the answers agree.

HIGHWAY=DIR PYTHONPATH=. python benchmarks/gpu_ops.py [--meshes=DIR] [--peak=TFLOPS] [--pairs=x.npz]

It needs JAX, and PyTorch and CuPy for their peers. `jax_harness.py` explains HIGHWAY. Where this
package is not installed, give --pairs that a machine with it has saved.
"""

import os
from pathlib import Path
from typing import Any

import jax
import jax_harness
import numpy as np
from absl import app, flags
from gpu_peers import PEERS, Work, in_jax
from timing import timed

from ssl_net.machine import core_count

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The peers need memory too.

MESHES = flags.DEFINE_string("meshes", None, "A folder to sample. (default: generated shapes)")
PAIRS = flags.DEFINE_string("pairs", None, "A .npz file of clouds to read, or else to save.")
PEAK = flags.DEFINE_float("peak", None, "The card's float32 TFLOP/s, to state our share of.")
NAMES = flags.DEFINE_list("peers", ",".join(PEERS), "Which to time.")

# Three differences, three products and two sums, counted once for both directions.
_OPERATIONS_A_PAIR = 8
_TOLERANCE = 1e-4
_KINDS = ("close", "unrelated", "blob")
_STARTS = 50 if jax.default_backend() == "gpu" else 1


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


def _warm(work: Work, starts: int = 1) -> tuple[Any, float]:
    work(1)
    answer, seconds = timed(lambda: work(starts))
    return answer, seconds / starts


def _pairs() -> dict[str, np.ndarray]:
    """For each op: (kinds, 2, B, n, 3)."""
    if PAIRS.value and Path(PAIRS.value).exists():
        return dict(np.load(PAIRS.value))
    from surfaces import Surfaces

    surfaces = Surfaces(Path(MESHES.value) if MESHES.value else None)
    drawn = {"chamfer": surfaces.pairs(32, 2048), "emd": surfaces.pairs(256, 1024)}
    pairs: Any = {op: np.array([by_kind[kind] for kind in _KINDS]) for op, by_kind in drawn.items()}
    if PAIRS.value:
        np.savez(PAIRS.value, **pairs)
    return pairs


def time_chamfer(pairs: np.ndarray) -> None:
    print("Chamfer, forward and backward, 32 x 2048 points")
    for kind, (a, b) in zip(_KINDS, pairs, strict=True):
        ours, seconds = _warm(in_jax(_chamfer, a, b), _STARTS)
        rate = _OPERATIONS_A_PAIR * len(a) * a.shape[1] ** 2 / seconds / 1e12
        share = f", {rate / PEAK.value:.0%} of the peak" if PEAK.value else ""
        print(f"{kind:<10}{'ours':<15}{1e3 * seconds:9.3f} ms  {rate:.2f} TFLOP/s{share}")
        for name in NAMES.value:
            theirs, their_seconds = _warm(PEERS[name](a, b), _STARTS)
            # Rounding may give a few points other partners, so gradients agree only as a whole.
            for own, other, share_off in zip(ours, theirs, (1e-4, 2e-2, 2e-2), strict=True):
                error = np.linalg.norm(np.ravel(own - np.array(other.tolist())))
                assert error <= share_off * np.linalg.norm(np.ravel(own)), f"{name} disagrees"
            print(f"{'':<10}{name:<15}{1e3 * their_seconds:9.3f} ms{their_seconds / seconds:7.1f}x")


def time_emd(pairs: np.ndarray) -> None:
    print(f"\nEMD, 256 x 1024 points: the device, and then {core_count()} CPU cores")
    for kind, (a, b) in zip(_KINDS, pairs, strict=True):
        ours, seconds = _warm(in_jax(_emd, a, b))
        expected, on_cpu = _warm(in_jax(_emd, a, b, device=jax.devices("cpu")[0]))
        np.testing.assert_allclose(ours, expected, rtol=2 * _TOLERANCE)
        print(f"{kind:<10}{1e3 * seconds:9.1f} ms{1e3 * on_cpu:9.1f} ms{on_cpu / seconds:7.1f}x")


def main(_: list[str]) -> None:
    pairs = _pairs()
    print(f"Device: {jax.devices()[0].device_kind}\n")
    time_chamfer(pairs["chamfer"])
    time_emd(pairs["emd"])


if __name__ == "__main__":
    app.run(main)
