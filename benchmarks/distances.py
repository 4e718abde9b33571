"""Times the ops beside their peers on one core, and checks that the answers agree.

    python benchmarks/distances.py DATA.h5

Close pairs are two samples of one surface; unrelated pairs are samples of two models.
"""

import functools
import os
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ssl_net.commands.runner import start_tensorflow
from ssl_net.data.store import Store

PAIRS = 32
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]


def pykdtree_chamfer(a: np.ndarray, b: np.ndarray) -> float:
    from pykdtree.kdtree import KDTree

    return KDTree(b).query(a)[0].mean() + KDTree(a).query(b)[0].mean()


def pot_emd(a: np.ndarray, b: np.ndarray) -> float:
    import ot

    return ot.emd2([], [], ot.dist(a, b, metric="euclidean").astype(float), numItermax=10**7)


def compare(label: str, ours: Distance, peer: Callable, a: np.ndarray, b: np.ndarray) -> None:
    """Prints the best of three timings of each on clouds (B, n, 3)."""

    def theirs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.array(list(map(peer, a, b)))

    np.testing.assert_allclose(ours(a, b), theirs(a, b), rtol=2e-4)
    our_time, their_time = (
        min(timeit.repeat(functools.partial(f, a, b), number=1, repeat=3)) for f in (ours, theirs)
    )
    print(
        f"{label:<42}{1e3 * our_time:7.1f} ms   {peer.__name__:<17}{1e3 * their_time:7.1f} ms"
        f"{their_time / our_time:7.1f}x"
    )


def main(data: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    start_tensorflow()
    from ssl_net import ops

    with Store(data) as store:
        print(f"Data: {store.describe()}")
        models = np.random.default_rng(0).choice(len(store.ids), PAIRS, replace=False)
        clouds, truths = store.clouds(models), store.truths(models)
    others = np.roll(clouds, 1, axis=0)
    for kind, first in (("close", clouds), ("unrelated", others)):
        label = f"chamfer, {PAIRS} x 2048 x 1024, {kind}"
        compare(label, ops.chamfer_distance, pykdtree_chamfer, first, truths)
        label = f"EMD, {PAIRS} x 1024, {kind}"
        compare(label, ops.earth_movers_distance, pot_emd, first[:, :1024], truths)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
