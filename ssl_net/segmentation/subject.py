"""Chooses which of SAM's masks is the object that the photographer, a click or a box means.

Each mask's score is a weighted sum of cues. `experiments/fit_subject.py` fits the weights.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ssl_net.segmentation.cues import Cues, boxes_of, cues_of
from ssl_net.segmentation.network import Embedding, Prompt

HINTS = ("none", "click", "box")
# Each cue's weight with each kind of hint.
_WEIGHTS = {
    "predicted IoU": (-0.1, -0.18, -1.09),
    "predicted error": (0.5, 0.09, -0.12),
    "predicted IoU from a box": (1.87, -1.0, -1.09),
    "prompted by a box": (-0.91, 1.46, 0.0),
    "stability": (2.11, 3.35, 2.65),
    "instability": (-0.68, -0.06, -1.04),
    "blur": (-0.79, -0.96, -0.73),
    "size": (0.31, 0.19, 0.12),
    "size squared": (-0.06, -0.19, -0.03),
    "extent": (1.89, -0.29, -1.47),
    "distance from the middle": (-0.92, -0.3, -1.02),
    "share of the middle": (-3.41, 1.52, 1.57),
    "contact with top and sides": (-0.54, -0.4, -1.45),
    "contact with the bottom": (0.13, -0.35, -2.58),
    "share of its box": (-2.29, -0.5, 0.42),
    "share in one piece": (3.0, 3.19, 2.62),
    "raggedness": (-0.23, -0.72, -0.81),
    "likeness to the frame": (0.57, -0.11, -2.02),
    "likeness to its surround": (-1.34, -0.97, -0.83),
    "overlap with the salient": (11.86, 6.15, 2.82),
    "saliency": (0.96, -4.83, 1.08),
    "share of the salient": (1.62, -2.76, 1.4),
    "agreement": (-0.02, -0.19, 0.32),
    "agreement with a click": (-1.18, 0.18, 0.0),
    "agreement with the first prompt": (0.91, 3.22, 4.16),
    "part of a better mask": (-0.92, -1.36, 1.09),
    "fit to the hint": (0.0, 0.81, 8.09),
}
# These are asked of a picture that has no box. A click tends to give a part, and a box a whole.
_CLICKS = [(0.5, 0.5), *itertools.product((0.23, 0.41, 0.59, 0.77), repeat=2)]
_INSETS = [(0.04, 0.04), (0.15, 0.15), (0.3, 0.3), (0.3, 0.08), (0.08, 0.3)]
SURVEY: list[Prompt] = [*_CLICKS, *((x, y, 1 - x, 1 - y) for x, y in _INSETS)]
_ASKED_AGAIN, _SAME_BOX, _SAME_MASK = 3, 0.85, 0.88
_COVER_WEIGHT = 20
# About half of the masks that fall below either of these are wrong.
_LEAST_STABILITY, _SALIENT = 0.7, 0.25


class Candidates(NamedTuple):
    """Holds masks' logits (n, s, s), their cues (n,) by name, and their scores (n,)."""

    logits: np.ndarray
    cues: Cues
    scores: np.ndarray


def choose(
    embedding: Embedding, box: Prompt | None, click: Prompt | None, known: np.ndarray | None = None
) -> tuple[np.ndarray, bool]:
    """Returns the logits (s, s) of the object, and whether they are to be doubted.

    `known` is a mask (s, s) of what is probably a part of it, if there is no hint.
    """
    if known is None or not known.any():
        found = candidates(embedding, box, click)
        best = found.scores.argmax()
        is_guess = not (box or click) and found.cues["overlap with the salient"][best] < _SALIENT
    else:
        found = candidates(embedding, box, click, tuple(boxes_of(known[None])[0].tolist()))
        covered = (found.logits[:, known] > 0).mean(axis=1)
        best, is_guess = np.argmax(found.scores + _COVER_WEIGHT * covered), False
    is_doubtful = is_guess or found.cues["stability"][best] < _LEAST_STABILITY
    return _with_gaps(found.logits[best], found.logits), bool(is_doubtful)


def _with_gaps(logits: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Opens the gaps in a mask's logits (s, s) that most of its near twins among (n, s, s) show.

    The score favours filled masks, since it was fitted to labels that mostly fill such gaps.
    """
    shape, shapes = logits > 0, others > 0
    is_twin = (shapes & shape).sum(axis=(1, 2)) >= _SAME_MASK * (shapes | shape).sum(axis=(1, 2))
    usual = np.median(others[is_twin], axis=0)
    gaps = ndimage.binary_fill_holes(usual > 0) & (usual <= 0)
    return np.where(gaps, np.minimum(usual, logits), logits)


def candidates(
    embedding: Embedding, box: Prompt | None, click: Prompt | None, *others: Prompt
) -> Candidates:
    """Returns the masks to choose from, scored. The other prompts only add to the choice."""
    survey = [] if box else [*SURVEY, _salient_box(embedding.saliency)]
    prompts = [*filter(None, (click, box)), *survey, *others]
    first = _scored(embedding, prompts, box, click)
    # The box around a promising mask often brings out the parts that the mask had missed.
    boxes = boxes_of(first.logits > 0)[np.argsort(-first.scores)]
    for _ in range(1 if box else _ASKED_AGAIN):
        if len(boxes):
            prompts.append(tuple(boxes[0].tolist()))
            boxes = boxes[_box_ious(boxes, boxes[0]) < _SAME_BOX]
    return _scored(embedding, prompts, box, click)


def _salient_box(saliency: np.ndarray) -> Prompt:
    """Returns the box around the region of a map (p, p) that holds the most saliency."""
    regions, _ = ndimage.label(saliency >= saliency.max() / 2)
    masses = np.bincount(regions.ravel(), saliency.ravel())[1:]
    return tuple(boxes_of((regions == 1 + masses.argmax())[None])[0].tolist())


def _scored(
    embedding: Embedding, prompts: list[Prompt], box: Prompt | None, click: Prompt | None
) -> Candidates:
    logits, cues = embedding.masks(prompts).logits, cues_of(embedding, prompts)
    count, side, _ = logits.shape
    is_first = np.arange(count) < count // len(prompts)
    if box:
        cues["fit to the hint"] = _box_ious(boxes_of(logits > 0), np.array(box))
    else:
        cues["fit to the hint"] = is_first * float(bool(click))
    kind = HINTS.index("box" if box else "click" if click else "none")
    scores = np.sum([weights[kind] * cues[name] for name, weights in _WEIGHTS.items()], axis=0)

    is_possible = (logits > 0).any(axis=(1, 2))
    if click:
        column, row = (min(int(share * side), side - 1) for share in click)
        is_possible &= (logits[:, row, column] > 0) | is_first
    return Candidates(logits, cues, np.where(is_possible, scores, -np.inf))


def _box_ious(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Returns the IoU (n,) of boxes (n, 4) with one box (4,)."""
    shared = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    overlaps = shared.clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod()
    return overlaps / (areas - overlaps)
