"""Times the ops beside their peers on the same cores, and checks that the answers agree.

python benchmarks/cpu_ops.py [--meshes=DIR] [--cores=1] [--only=chamfer,emd,approx,icp,protocol]
"""

import functools
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from surfaces import Surfaces
from timing import timed

from ssl_net.commands.runner import start_tensorflow

MESHES = flags.DEFINE_string("meshes", None, "A folder to sample. (default: generated shapes)")
CORES = flags.DEFINE_integer("cores", 1, "For us and for the peers alike.")
ONLY = flags.DEFINE_list("only", "chamfer,emd,approx,icp,protocol", "Which to time.")

SHAPENET_CASES = 210_288


def each(peer: Callable, threaded: bool = False) -> Callable[..., np.ndarray]:
    """Wraps a peer to take batches. With `threaded`, each core works on a pair of its own."""
    mapping: Any = ThreadPoolExecutor(CORES.value).map if threaded else map
    return lambda *batches: np.array(list(mapping(peer, *batches)))


def compare(
    work: str,
    pairs: dict[str, tuple[np.ndarray, np.ndarray]],
    ours: Callable,
    peer: Callable,
    rtol: float,
    summary: Callable[[Any, np.ndarray], Any] = lambda answer, _: answer,
    repeats: int = 1,
) -> dict[str, float]:
    """Prints a row for each kind of pair, and returns our seconds a pair.

    `summary` turns an answer and b into what must agree. `ours` does its work `repeats` times.
    """
    seconds = {}
    for kind, (a, b) in pairs.items():
        answer, our_time = timed(functools.partial(ours, a, b))
        expected, their_time = timed(functools.partial(peer, a, b))
        np.testing.assert_allclose(summary(answer, b), summary(expected, b), rtol=rtol)
        our_time /= repeats
        seconds[kind] = our_time / len(a)
        print(
            f"{work:<46}{kind:<10}{1e3 * our_time:10.3f} ms{1e3 * their_time:11.3f} ms"
            f"{their_time / our_time:8.1f}x",
            flush=True,
        )
    return seconds


def time_chamfer(surfaces: Surfaces) -> None:
    import peers
    import tensorflow as tf

    from ssl_net import ops

    peer = each(peers.chamfer)
    for count, n in ((32, 2048), (1, 100_000), (1, 256)):
        pairs = surfaces.pairs(count, n)
        compare(f"chamfer, {count} x {n}; pykdtree", pairs, ops.chamfer_distance, peer, 1e-5)

    # What TensorFlow charges for any eager op on two arrays.
    _, seconds = timed(lambda: tf.add(*pairs["close"]), 0.5)
    print(f"{'  tf.add of the same arrays':<56}{1e3 * seconds:10.3f} ms")

    def looped(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        # Each turn waits for the one before, so that none can be skipped or run beside it.
        def turn(last: tf.Tensor) -> list[tf.Tensor]:
            return [ops.chamfer_distance(a + 0 * last, b)]

        return tf.while_loop(lambda _: True, turn, [tf.zeros([1])], maximum_iterations=100)[0]

    compare("  as a whole tf.function", pairs, tf.function(ops.chamfer_distance), peer, 1e-5)
    compare("  inside a tf.function", pairs, tf.function(looped), peer, 1e-5, repeats=100)


def time_emd(surfaces: Surfaces) -> None:
    import peers

    from ssl_net import ops

    for count, n in ((32, 1024), (8, 2048), (2, 8192)):
        work, peer = f"EMD, {count} x {n}; POT", each(peers.emd, threaded=True)
        compare(work, surfaces.pairs(count, n), ops.earth_movers_distance, peer, 1.01e-4)


def time_approx(surfaces: Surfaces) -> None:
    import peers

    from ssl_net import ops

    work = "approximate matching, 4 x 2048; XLA"
    compare(work, surfaces.pairs(4, 2048), ops.approx_match_cost, peers.approx_match, 2e-3)


def time_icp(surfaces: Surfaces) -> None:
    import peers

    from ssl_net import ops

    def moved(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        rotations, translations = map(np.asarray, ops.icp(source, target))
        return source @ rotations.mT + translations[:, None]

    # Rounding can send ICP to a neighbouring fixed point, so fits are compared, not motions.
    def fit(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.mean(ops.nearest_neighbors(sources, targets)[0], axis=1)

    pairs = {kind: (b, a) for kind, (a, b) in surfaces.pairs(32, 1024).items()}
    compare("ICP, 32 x 1024; Open3D", pairs, moved, each(peers.icp), 1e-3, fit)


def time_protocol(surfaces: Surfaces) -> None:
    import peers

    from ssl_net.evaluation import protocol

    cases = [("benchmark", "", number) for number in range(32)]

    def ours(predictions: np.ndarray, truths: np.ndarray) -> np.ndarray:
        scores = protocol.scores(*protocol.align(predictions, truths, cases, seed=0))
        return np.column_stack([scores["cd"], scores["emd"]])

    def theirs(predictions: np.ndarray, truths: np.ndarray) -> np.ndarray:
        drawn = [protocol.drawn_points(2048, case, seed=0) for case in cases]
        return each(peers.protocol, threaded=True)(predictions, truths, drawn)

    work = "protocol, 32 cases; Open3D, pykdtree, POT"
    seconds = compare(work, surfaces.pairs(32, 2048, 1024), ours, theirs, 1e-2)
    for kind, each_case in seconds.items():
        print(
            f"{'  ShapeNet at this rate':<46}{kind:<10}{SHAPENET_CASES * each_case / 60:9.1f} min"
        )


def report_approx_memory() -> None:
    from ssl_net import ops

    def peak_megabytes() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    a, b = np.random.default_rng(0).random((2, 32768, 3), np.float32)
    ops.approx_match_cost(a[:8], b[:8])
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak_megabytes()
    ops.approx_match_cost(a, b)
    growth = peak_megabytes() - before
    print(f"Approximate matching of 32768 points adds {growth:.1f} MB; one n x m array is 4096 MB")


def main(_: list[str]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: CORES.value])
    os.environ["OMP_NUM_THREADS"] = str(CORES.value)
    start_tensorflow()
    if "approx" in ONLY.value:
        report_approx_memory()
    surfaces = Surfaces(Path(MESHES.value) if MESHES.value else None)
    print(f"Data: {surfaces.description}. Cores: {len(os.sched_getaffinity(0))}.")
    print(f"{'work; peer':<46}{'pairs':<10}{'ours':>13}{'peer':>14}{'ratio':>9}")
    sections = (time_chamfer, time_emd, time_approx, time_icp, time_protocol)
    for section in sections:
        if section.__name__.removeprefix("time_") in ONLY.value:
            section(surfaces)


if __name__ == "__main__":
    app.run(main)
