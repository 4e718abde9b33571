"""Turns shapes into a data set, on every core."""

import collections
import itertools
import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ssl_net import ops
from ssl_net.data.shapes import Shape, render_and_sample
from ssl_net.data.store import Model, write_store
from ssl_net.machine import core_count
from ssl_net.ops import library
from ssl_net.progress import progress_bar
from ssl_net.settings import CLOUD_POINTS, SCORED_POINTS

_SHAPES_AHEAD_PER_WORKER = 4


def prepare(shapes: Sequence[Shape], out: Path, source: str, view_count: int, seed: int) -> None:
    """Renders and samples each shape into the data set `out`."""
    library.load()
    write_store(out, _models(shapes, view_count, seed), source)


def _models(shapes: Sequence[Shape], view_count: int, seed: int) -> Iterator[Model]:
    workers = min(core_count(), len(shapes))
    # TensorFlow's threads do not survive a fork. Ctrl-C is for the parent to report.
    pool = ProcessPoolExecutor(
        workers,
        multiprocessing.get_context("spawn"),
        signal.signal,
        (signal.SIGINT, signal.SIG_IGN),
    )
    with pool, progress_bar("prepare", len(shapes), "model") as bar:
        # Submitting only a few ahead keeps memory flat.
        jobs = (pool.submit(render_and_sample, shape, view_count, seed) for shape in shapes)
        running = collections.deque(itertools.islice(jobs, workers * _SHAPES_AHEAD_PER_WORKER))
        for shape in shapes:
            views, surfaces = running.popleft().result()
            running.extend(itertools.islice(jobs, 1))
            chosen = ops.farthest_point_sample(surfaces, CLOUD_POINTS).numpy()
            cloud, truth = surfaces[0, chosen[0]], surfaces[1, chosen[1, :SCORED_POINTS]]
            yield Model(shape.category, shape.id, shape.split, cloud, truth, views)
            bar.update()
