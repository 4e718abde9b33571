"""What every source of data hands to `prepare`. Workers import it, so it imports no TensorFlow."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import Problem, Views
from ssl_net.geometry.outlines import Fit

# How many random points of a surface a farthest-point sample is chosen from.
SURFACE_POINTS = 16384


class Draft(NamedTuple):
    """A model, but for the farthest-point sampling. All is in the project's frame."""

    views: Views
    surface: np.ndarray  # (at least 2048, 3): to choose the cloud from.
    scored_surface: np.ndarray  # (at least 1024, 3): to choose the truth from.
    fit: Fit | None = None  # Of views that were not made from the same mesh.
    on_white: bool = False
    remarks: Sequence[str] = ()  # On what was wrong, but did not stop the model being used.


class Recipe(NamedTuple):
    """How to make one model. `make` runs in another process, and reads `files`."""

    name: Name
    make: Callable[[], Draft]
    files: Sequence[Path | str] = ()


class Source(NamedTuple):
    """The models to be, in the order of the data set."""

    kind: str
    recipes: Sequence[Recipe]
    splits: Splits
    found: str  # What was recognised, and where.
    skipped: Sequence[Problem] = ()
    shared_files: Sequence[Path] = ()  # Those that any recipe might read.


def skipped(name: Name, reason: str) -> Problem:
    """The record of a model that is left out."""
    return Problem(*name, "skipped", reason)
