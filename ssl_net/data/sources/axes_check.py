"""Judges the axes of a whole source, on a sample of its models, before the long work starts.

A symmetric shape lines up in several frames, so no single model can tell. All 24 frames are ranked
over many.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ssl_net import seeds
from ssl_net.data.sources.shapenet.views import outlines_of
from ssl_net.data.sources.source import Draft, Recipe
from ssl_net.data.splits import Name
from ssl_net.data.workers import Unusable, Workers
from ssl_net.files.pictures import decode_pngs
from ssl_net.geometry.camera import VIEW_SIZE
from ssl_net.geometry.frames import ALL_AXES, Axes
from ssl_net.geometry.outlines import Fit

_MODELS, _VIEWS, _POINTS = 64, 12, 4096
# A model prefers one frame to another when their misfits are this far apart. One frame beats
# another when it leads by this share of the models.
_CLEAR_DIFFERENCE, _CLEAR_LEAD = 0.1, 0.1


class Trial(NamedTuple):
    """A model as it was read, and how it would fit with each of `ALL_AXES`."""

    name: Name
    draft: Draft
    fits: list[Fit]


def try_frames(recipes: Sequence[Recipe], axes: Axes, workers: Workers) -> list[Trial]:
    """Tries every frame on a random sample of the models, which are read with `axes`."""

    def attempt(recipe: Recipe) -> Trial | None:
        try:
            return workers.call(functools.partial(_try, recipe.name, recipe.make, axes))
        except Unusable:
            return None

    sample = [
        recipes[index] for index in seeds.stream("frames").permutation(len(recipes))[:_MODELS]
    ]
    return sorted(filter(None, workers.map(attempt, sample)), key=lambda trial: trial.name)


def _try(name: Name, make: Callable[[], Draft], axes: Axes) -> Trial:
    draft = make()
    pictures = decode_pngs(draft.views.pngs[:_VIEWS], VIEW_SIZE)
    outlines = outlines_of(pictures, draft.views, draft.on_white)
    as_in_file = draft.surface[:_POINTS] @ axes.rotation
    return Trial(name, draft, [outlines.fit(other.to_project(as_in_file)) for other in ALL_AXES])


def judge_frames(trials: Sequence[Trial], axes: Axes) -> tuple[bool, str]:
    """Returns whether `axes` are right, and a sentence that names any that fit as well."""
    if not trials:
        return True, "no model of the sample could be read"
    misfits = np.array([[fit.misfit for fit in trial.fits] for trial in trials])
    passed = np.sum(
        [[fit.passes(trial.draft.on_white) for fit in trial.fits] for trial in trials], 0
    )
    given = ALL_AXES.index(axes)

    def leads_of(frame: int) -> np.ndarray:
        """Returns a frame's lead over each other frame, as a share of the models."""
        differences = misfits - misfits[:, [frame]]
        return (np.sign(differences) * (np.abs(differences) > _CLEAR_DIFFERENCE)).mean(axis=0)

    # Frames rank by leads, not mean misfits, so a few broken models cannot outweigh the rest.
    best = int(np.argmax([leads_of(frame).sum() for frame in range(len(ALL_AXES))]))
    is_beaten = leads_of(best)[given] > _CLEAR_LEAD
    chosen = best if is_beaten else given
    ties = [
        ALL_AXES[frame].flags
        for frame in np.flatnonzero(leads_of(chosen) <= _CLEAR_LEAD)
        if frame != chosen
    ]
    also = f"; these shapes cannot tell that from {' or '.join(ties)}" if ties else ""
    count = f"{passed[given]} of {len(trials)} sampled models line up with {axes.flags}"
    if 2 * passed[chosen] < len(trials):
        return False, (
            f"only {count}, and no other --up and --front fit either ({trials[0].fits[chosen]} "
            "for the first): the shapes have another scale or centre, or are not of these views"
        )
    if is_beaten:
        return False, (
            f"the shapes are in another frame: {count}, and they fit better with "
            f"{ALL_AXES[best].flags} ({passed[best]} line up){also}"
        )
    return True, count + also
