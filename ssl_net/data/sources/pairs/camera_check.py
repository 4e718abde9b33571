"""Checks a user's cameras on a sample of the objects, before the long work starts."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np

from ssl_net import seeds
from ssl_net.data.sources.axes_check import Trial
from ssl_net.data.sources.pairs.cameras import CONVENTION, camera_of, read_camera_file
from ssl_net.data.sources.pairs.folder import Pair
from ssl_net.data.sources.pairs.reading import Reading, read_pair
from ssl_net.data.workers import Unusable, Workers
from ssl_net.errors import UserError
from ssl_net.geometry.camera import FOCAL_LENGTH, INPUT_SIZE
from ssl_net.geometry.frames import DIRECTIONS

_OBJECTS, _PICTURES = 48, 6
# One lens serves if the objects' sizes in it differ by no more than this. In 3D-R2N2's it is 1.55.
_MOST_SPREAD = 1.8


def sample_of(pairs: Sequence[Pair]) -> list[Pair]:
    """Returns a few pictures each of a few objects, always the same ones."""
    chosen = np.sort(seeds.stream("cameras").permutation(len(pairs))[:_OBJECTS])
    return [
        pair._replace(pictures=pair.pictures[:: -(-len(pair.pictures) // _PICTURES)])
        for pair in (pairs[index] for index in chosen)
    ]


def upward_axis(sample: Sequence[Pair]) -> str | None:
    """Returns the axis of the clouds that is up in the pictures, or None if no camera tells."""
    total = np.zeros(3)
    for pair in sample:
        # A faulty file or entry is reported when its object is read.
        with contextlib.suppress(UserError, OSError):
            entries = read_camera_file(pair.cameras) if pair.cameras else {}
            total -= sum(camera_of(path, entries).rotation[1] for path, _ in pair.pictures)
    return max(DIRECTIONS, key=lambda axis: total @ DIRECTIONS[axis]) if total.any() else None


def try_cameras(sample: Sequence[Pair], reading: Reading, workers: Workers) -> list[Trial]:
    """Reads the sample at the default picture size, keeping the pictures that do not line up."""
    sizes = reading.sizes._replace(picture_size=INPUT_SIZE)
    reading = reading._replace(sizes=sizes, zoom=None, keeps_misfits=True)

    def attempt(pair: Pair) -> Trial | str:
        try:
            return Trial(pair.name, workers.call(functools.partial(read_pair, pair, reading)), [])
        except Unusable as error:
            return f"{'/'.join(pair.name)}, for one: {error}"

    outcomes = list(workers.map(attempt, sample))
    trials = [outcome for outcome in outcomes if isinstance(outcome, Trial)]
    if not trials:
        raise UserError(f"none of {len(sample)} sampled objects is usable; {min(outcomes)}")
    return sorted(trials, key=lambda trial: trial.name)


def judge_cameras(trials: Sequence[Trial]) -> tuple[bool, str]:
    """Returns whether most objects line up with their cameras, and a sentence that says so."""
    failed = [trial for trial in trials if not _lines_up(trial)]
    count = (
        f"{len(trials) - len(failed)} of {len(trials)} sampled objects line up with their cameras"
    )
    if 2 * len(failed) <= len(trials):
        return True, count
    return False, (
        f"only {count} ({'/'.join(failed[0].name)} has {failed[0].draft.fit}); {CONVENTION}, "
        "and K must be in pixels; or give --ignore_cameras"
    )


def common_zoom(trials: Sequence[Trial]) -> float | None:
    """Returns one lens that suits all cameras, as a multiple of 3D-R2N2's, if there is one."""
    lenses = np.concatenate([t.draft.views.focal_lengths for t in trials if _lines_up(t)])
    low, high = lenses.min() / FOCAL_LENGTH, lenses.max() / FOCAL_LENGTH
    return round(float(np.sqrt(low * high)), 2) if high <= _MOST_SPREAD * low else None


def _lines_up(trial: Trial) -> bool:
    return trial.draft.fit is not None and trial.draft.fit.passes(has_holes=False)
