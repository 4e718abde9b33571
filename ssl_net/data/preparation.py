"""Turns a source into a data set, on every core, going on from where an earlier try stopped."""

import errno
import functools
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ssl_net import ops
from ssl_net.data.pieces import Piece, Pieces, Verdict, claimed, read_piece, write_piece
from ssl_net.data.sources.source import Recipe, Source, skipped
from ssl_net.data.splits import Name
from ssl_net.data.store import (
    DEFAULT_SIZES,
    UNLABELLED,
    UNUSED,
    DataSizes,
    Model,
    Problem,
    write_store,
)
from ssl_net.data.workers import FULL_DISK, Unusable, Workers
from ssl_net.errors import UserError
from ssl_net.files.folders import as_name
from ssl_net.ops import library
from ssl_net.progress import progress_bar
from ssl_net.settings import SCORED_POINTS


def prepare(source: Source, out: Path, workers: Workers, sizes: DataSizes = DEFAULT_SIZES) -> None:
    """Writes the data set `out`. A model that cannot be made is listed in it, with the reason.

    `sizes` must be those that the source was made with.
    """
    library.load()
    try:
        with claimed(out, source.shared_files) as pieces:
            paths = {recipe.name: pieces.path_of(recipe) for recipe in source.recipes}
            verdicts, failures = _make_pieces(source.recipes, paths, workers, sizes.points)
            splits, problems = _judge(source, verdicts, failures)
            pieces.clear(keep=frozenset(paths.values()))
            on_white = any(verdict.on_white for verdict in verdicts.values())
            in_order = {name: path for name, path in paths.items() if name in splits}
            _require_room(pieces, in_order)
            joined = pieces.folder / "joined.h5"
            models = _models(in_order, splits)
            write_store(joined, models, source.kind, on_white, problems, sizes, source.has_cameras)
            os.replace(joined, out)
            pieces.clear()
    except OSError as error:
        if error.errno not in FULL_DISK:
            raise
        raise UserError(
            f"the disk is full ({error.strerror}); make room and run the same command, "
            f"which goes on from what is in {out}.partial"
        ) from error


def _make_pieces(
    recipes: Sequence[Recipe], paths: Mapping[Name, Path], workers: Workers, points: int
) -> tuple[dict[Name, Verdict], list[Problem]]:
    verdicts, failures, resumed = {}, [], 0
    with progress_bar("prepare", len(recipes), "model") as bar:
        make = functools.partial(_make_piece, paths, workers, points)
        for name, outcome, was_there in workers.map(make, recipes):
            if isinstance(outcome, Verdict):
                verdicts[name] = outcome
            else:
                failures.append(skipped(name, outcome))
            resumed += was_there
            bar.update()
    if resumed:
        print(f"Resumed: {resumed} models were ready from an earlier try")
    return verdicts, failures


def _make_piece(
    paths: Mapping[Name, Path], workers: Workers, points: int, recipe: Recipe
) -> tuple[Name, Verdict | str, bool]:
    """Returns the model's name, its verdict or why it failed, and whether it was done before."""
    if piece := read_piece(paths[recipe.name]):
        return recipe.name, piece.verdict, True
    try:
        draft = workers.call(recipe.make)
    except Unusable as error:
        return recipe.name, str(error), False
    # Sampling runs here so that only one process loads TensorFlow. The op releases the GIL.
    cloud = _farthest(draft.surface, points)
    truth = _farthest(draft.scored_surface, SCORED_POINTS)
    verdict = Verdict(draft.fit, draft.on_white, draft.remarks)
    write_piece(paths[recipe.name], Piece(cloud, truth, draft.views, verdict))
    return recipe.name, verdict, False


def _farthest(points: np.ndarray, count: int) -> np.ndarray:
    points = points.astype(np.float32, copy=False)
    return points[ops.farthest_point_sample(points[None], count).numpy()[0]]


def _judge(
    source: Source, verdicts: Mapping[Name, Verdict], failures: Sequence[Problem]
) -> tuple[dict[Name, str], list[Problem]]:
    """Returns the split of each model that was made, and every problem to report."""
    problems, unused = [*failures, *source.skipped], {}
    for name, (fit, on_white, remarks) in verdicts.items():
        problems += [Problem(*name, "kept", remark) for remark in remarks]
        if fit and not fit.passes(has_holes=on_white):
            # Nothing is learned from a test model, and dropping one would change the benchmark.
            if source.splits.first_of(name) != "test":
                unused[name] = UNUSED
            reason = f"its cloud does not line up with its views: {fit}"
            problems.append(Problem(*name, unused.get(name, "kept"), reason))
    problems = sorted(problem._replace(reason=as_name(problem.reason)) for problem in problems)
    unlabelled = dict.fromkeys(source.unlabelled & verdicts.keys(), UNLABELLED)
    if not (usable := verdicts.keys() - unused.keys() - unlabelled.keys()):
        first = min(failures, default=problems[0])
        raise UserError(
            f"found {source.found}, and none is usable; "
            f"{first.category}/{first.id}, for one: {as_name(first.reason)}"
        )
    return source.splits.assign(usable) | unused | unlabelled, problems


def _require_room(pieces: Pieces, paths: Mapping[Name, Path]) -> None:
    """Raises an `OSError` before the long copy if the disk has no room for it."""
    lacking = sum(path.stat().st_size for path in paths.values())
    lacking -= shutil.disk_usage(pieces.folder).free
    if lacking > 0:
        raise OSError(errno.ENOSPC, f"joining the models needs {lacking / 1e6:,.0f} MB more")


def _models(paths: Mapping[Name, Path], splits: Mapping[Name, str]) -> Iterator[Model]:
    with progress_bar("join", len(paths), "model") as bar:
        for name, path in paths.items():
            piece = read_piece(path)
            if piece is None:
                raise UserError(f"{path} was changed or deleted meanwhile; run the command again")
            yield Model(*name, splits[name], piece.cloud, piece.truth, piece.views)
            bar.update()
