"""The types that a source of data hands to `prepare`. Workers import this, and no TensorFlow."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import Problem, Views
from ssl_net.geometry.outlines import Fit

# How many random points of a surface a farthest-point sample is chosen from, at least.
SURFACE_POINTS = 16384


class Draft(NamedTuple):
    """A model in the project's frame, before farthest-point sampling chooses its two clouds."""

    views: Views
    surface: np.ndarray  # (m, 3): the points that the training cloud is chosen from.
    scored_surface: np.ndarray  # (k, 3): the points that the ground truth is chosen from.
    fit: Fit | None = None  # Measured if the views were not rendered here.
    on_white: bool = False
    remarks: Sequence[str] = ()  # Faults that did not stop the model from being used.


class Recipe(NamedTuple):
    """Says how to make one model. `make` runs in another process, and reads `files`."""

    name: Name
    make: Callable[[], Draft]
    files: Sequence[Path | str] = ()


class Source(NamedTuple):
    """The recipes of a data set's models, in order, and what is known before any is made."""

    kind: str
    recipes: Sequence[Recipe]
    splits: Splits
    found: str  # What was recognised, and where.
    skipped: Sequence[Problem] = ()
    shared_files: Sequence[Path] = ()  # Files that any recipe might read.
    has_cameras: bool = True
    unlabelled: frozenset[Name] = frozenset()  # The models that have pictures alone.


def candidate_count(points: int) -> int:
    """Returns how many random points of a surface a cloud of this many is chosen from."""
    return max(SURFACE_POINTS, 4 * points)


def skipped(name: Name, reason: str) -> Problem:
    """Returns the record of a model that is left out."""
    return Problem(*name, "skipped", reason)
