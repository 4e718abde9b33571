"""Times the CUDA kernels under XLA beside their peers, and checks that the answers agree.

python benchmarks/gpu_ops.py [--meshes=DIR] [--python=PATH]

The peers need JAX, PyTorch and CuPy. One that is missing is named and left out.
"""

import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from absl import app, flags
from surfaces import Surfaces
from timing import timed

from ssl_net.commands.runner import start_tensorflow

start_tensorflow()

import tensorflow as tf

from ssl_net import ops
from ssl_net.files.tables import format_rows
from ssl_net.machine import core_count
from ssl_net.ops import library

MESHES = flags.DEFINE_string("meshes", None, "A folder to sample. (default: generated shapes)")
PYTHON = flags.DEFINE_string("python", sys.executable, "The Python that has the peers.")

_EQUATION_1 = functools.partial(ops.chamfer_distance, squared=True, reduction="sum")
_CHAMFER_PEERS = ("jax.jit", "torch.compile", "plain kernel")
# Each has a loss, the number of pairs and of points, and peers.
_WORK: dict[str, tuple[Callable, int, int, tuple[str, ...]]] = {
    "chamfer, 32 x 2048": (_EQUATION_1, 32, 2048, _CHAMFER_PEERS),
    "chamfer, 1 x 100,000": (_EQUATION_1, 1, 100_000, _CHAMFER_PEERS),
    "approximate matching, 32 x 2048": (
        ops.approx_match_cost,
        32,
        2048,
        ("formulas under jax.jit",),
    ),
}
_MATCHINGS = ((32, 2048), (256, 1024))
_CHAINED, _STARTS = 10, 4


def ours(loss: Callable, pairs: np.ndarray) -> list[tuple[float, float, float]]:
    """Returns what `gpu_peers.py` prints, for clouds (kinds, 2, B, n, 3)."""

    # A chain of tiny descents, so that the device and not Python sets the time.
    @tf.function(jit_compile=True, autograph=False)
    def descend(*clouds: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        for _ in range(_CHAINED):
            with tf.GradientTape() as tape:
                tape.watch(clouds)
                total = tf.reduce_sum(loss(*clouds))
            slopes = tape.gradient(total, clouds)
            clouds = tuple(c - 1e-30 * slope for c, slope in zip(clouds, slopes, strict=True))
        return total, tf.norm(slopes[0]) + 0 * tf.norm(slopes[1])

    def measure(a: tf.Tensor, b: tf.Tensor) -> tuple[float, float, float]:
        def work() -> list[float]:
            return list(map(float, [descend(a, b) for _ in range(_STARTS)][-1]))

        (total, norm), seconds = timed(work, 0.3)
        return seconds / _CHAINED / _STARTS, total, norm

    return [measure(tf.identity(a), tf.identity(b)) for a, b in pairs]


def theirs(peer: str, pairs: Path) -> list[list[float]] | str:
    """Returns a peer's results, or why there are none."""
    command = [PYTHON.value, str(Path(__file__).with_name("gpu_peers.py")), peer, str(pairs)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        return (result.stderr.strip() or "it crashed").splitlines()[-1][:100]
    return list(map(json.loads, result.stdout.splitlines()))


def time_losses(surfaces: Surfaces, folder: Path) -> None:
    print("Forward and backward. A peer's ratio is its time over ours.\n")
    pairs, jobs = {}, {}
    with ThreadPoolExecutor(core_count()) as pool:
        for number, (work, (_, count, n, peers)) in enumerate(_WORK.items()):
            by_kind = surfaces.pairs(count, n)
            pairs[work] = np.array(list(by_kind.values()), np.float32)
            np.save(path := folder / f"{number}.npy", pairs[work])
            jobs[work] = {peer: pool.submit(theirs, peer, path) for peer in peers}

    rows, notes = [["work", *by_kind]], []
    for work, (loss, *_) in _WORK.items():
        own: np.ndarray = np.array(ours(loss, pairs[work]))
        rows.append([work, *(f"{1e3 * seconds:.3f} ms" for seconds in own[:, 0])])
        for peer, job in jobs[work].items():
            if isinstance(found := job.result(), str):
                notes.append(f"{peer} did not run {work}: {found}")
                continue
            np.testing.assert_allclose(np.array(found)[:, 1:], own[:, 1:], 2e-2, err_msg=peer)
            rows.append([f"  {peer}", *(f"{r:.2f}x" for r in np.array(found)[:, 0] / own[:, 0])])
    print(format_rows(rows, has_total=False), *notes, sep="\n")


def time_matching(surfaces: Surfaces) -> None:
    def emd(device: str, host_cores: int, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, float]:
        library.load().use_cuda(host_cores)
        with tf.device(device):
            clouds = tf.identity(a), tf.identity(b)
            return timed(lambda: ops.earth_movers_distance(*clouds).numpy(), 0.2)

    rows = [["EMD", "pairs", "CUDA kernel", f"{core_count()} cores", "as called", "ratio"]]
    for count, n in _MATCHINGS:
        for kind, clouds in surfaces.pairs(count, n).items():
            found, on_gpu = emd("GPU:0", 0, *clouds)
            expected, on_cpu = emd("CPU:0", 0, *clouds)
            _, as_called = emd("GPU:0", core_count(), *clouds)
            np.testing.assert_allclose(found, expected, rtol=2e-4)
            times = [f"{1e3 * seconds:.1f} ms" for seconds in (on_gpu, on_cpu, as_called)]
            rows.append([f"{count} x {n}", kind, *times, f"{on_cpu / as_called:.2f}x"])
    print(f"\n{format_rows(rows, has_total=False)}")


def main(_: list[str]) -> None:
    if not (library.own_gpus() and library.load().cuda_kernels):
        sys.exit("there is no GPU that runs the CUDA kernels; see `ssl-net doctor`")
    surfaces = Surfaces(Path(MESHES.value) if MESHES.value else None)
    print(f"Data: {surfaces.description}")
    with tempfile.TemporaryDirectory() as folder:
        time_losses(surfaces, Path(folder))
    time_matching(surfaces)


if __name__ == "__main__":
    app.run(main)
