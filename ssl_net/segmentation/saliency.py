"""Estimates where a picture's subject is, by a logistic regression on DINOv2's features.

SAM knows outlines, but not what a thing is. `experiments/fit_subject.py` fits the weights.
"""

import functools
from pathlib import Path

import numpy as np
from scipy import special

PATCHES = 16  # Along each side.
WEIGHTS = Path(__file__).with_name("saliency.npy")


def evidence_of(tokens: np.ndarray, attention: np.ndarray) -> np.ndarray:
    """Returns what the regression reads for each patch (256, k), from what `dino.describe` gives.

    The first 384 columns say what the patch shows, and the rest how it stands to the picture.
    """
    places = (np.indices((PATCHES, PATCHES)).reshape(2, -1).T + 0.5) / PATCHES - 0.5
    off_centre, in_frame = np.square(places).sum(axis=1), abs(places).max(axis=1) > 0.45
    middle = special.softmax(-off_centre / 0.05)
    patches, centred = unit(tokens[1:]), unit(tokens[1:] - tokens[1:].mean(axis=0))
    likeness = centred @ centred.T
    columns = [
        patches,
        np.log(attention * len(attention) + 0.02),
        patches @ unit(tokens[0]),
        likeness @ middle,
        likeness @ attention.mean(axis=1),
        likeness[:, in_frame].mean(axis=1),
        likeness[:, in_frame].max(axis=1) * ~in_frame,
        in_frame,
        4 * off_centre,
        np.ones(len(patches)),
    ]
    return np.column_stack(columns).astype(np.float32)


def saliency_from(evidence: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Returns the probability (16, 16) that each patch shows the subject."""
    logits = evidence @ (_fitted() if weights is None else weights)
    return special.expit(logits).reshape(PATCHES, PATCHES)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Returns vectors (..., C) scaled to a length of 1."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)


@functools.cache
def _fitted() -> np.ndarray:
    return np.load(WEIGHTS)
