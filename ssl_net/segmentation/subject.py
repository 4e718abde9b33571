"""Chooses which of SAM's masks is the object that the photographer, a click or a box means.

Each mask's score is a weighted sum of cues. `experiments/fit_subject.py` fits the weights.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ssl_net.segmentation.cues import Cues, boxes_of, cues_of
from ssl_net.segmentation.network import Embedding, Prompt

HINTS = ("none", "click", "box")
# Each cue's weight with each kind of hint.
_WEIGHTS = {
    "predicted IoU": (-1.68, 0.13, 2.33),
    "predicted error": (-0.22, -0.27, -0.88),
    "predicted IoU from a box": (1.61, 1.23, 2.33),
    "prompted by a box": (-0.22, 1.13, 0.0),
    "stability": (2.0, 2.95, 2.82),
    "instability": (-1.26, -0.24, -1.01),
    "blur": (-1.18, -1.48, -0.84),
    "size": (0.15, 0.05, 0.02),
    "size squared": (-0.11, -0.11, 0.02),
    "extent": (2.64, 0.85, -0.89),
    "distance from the middle": (-6.74, 2.87, -1.9),
    "share of the middle": (0.23, 1.56, 1.99),
    "contact with top and sides": (-1.82, -3.0, -1.72),
    "contact with the bottom": (-1.74, -3.87, -3.53),
    "share of its box": (-3.8, -3.76, 0.41),
    "share in one piece": (9.72, 1.83, 1.02),
    "raggedness": (0.8, 1.04, -0.75),
    "likeness to the frame": (-6.63, 3.4, -0.08),
    "likeness to its surround": (-1.76, -2.25, -1.4),
    "agreement": (0.2, 0.07, 0.13),
    "agreement with a click": (-2.04, -0.73, 0.0),
    "agreement with the first prompt": (0.61, 3.46, 0.57),
    "part of a better mask": (-1.97, -2.22, 0.75),
    "fit to the hint": (0.0, -0.4, 3.11),
}
# These are asked of a picture that has no box. A click tends to give a part, and a box a whole.
_CLICKS = [(0.5, 0.5), *itertools.product((0.23, 0.41, 0.59, 0.77), repeat=2)]
_INSETS = [(0.04, 0.04), (0.15, 0.15), (0.3, 0.3), (0.3, 0.08), (0.08, 0.3)]
SURVEY: list[Prompt] = [*_CLICKS, *((x, y, 1 - x, 1 - y) for x, y in _INSETS)]
_ASKED_AGAIN, _SAME_BOX = 3, 0.85
_COVER_WEIGHT = 20


class Candidates(NamedTuple):
    """Holds masks' logits (n, s, s), their cues (n,) by name, and their scores (n,)."""

    logits: np.ndarray
    cues: Cues
    scores: np.ndarray


def choose(
    embedding: Embedding, box: Prompt | None, click: Prompt | None, known: np.ndarray | None = None
) -> np.ndarray:
    """Returns the logits (s, s) of the object.

    `known` is a mask (s, s) of what is probably a part of it, if there is no hint.
    """
    if known is None or not known.any():
        found = candidates(embedding, box, click)
        return found.logits[found.scores.argmax()]
    found = candidates(embedding, box, click, tuple(boxes_of(known[None])[0].tolist()))
    covered = (found.logits[:, known] > 0).mean(axis=1)
    return found.logits[np.argmax(found.scores + _COVER_WEIGHT * covered)]


def candidates(
    embedding: Embedding, box: Prompt | None, click: Prompt | None, *others: Prompt
) -> Candidates:
    """Returns the masks to choose from, scored. The other prompts only add to the choice."""
    prompts = [*([click] if click else []), *([box] if box else SURVEY), *others]
    first = _scored(embedding, prompts, box, click)
    # The box around a promising mask often brings out the parts that the mask had missed.
    boxes = boxes_of(first.logits > 0)[np.argsort(-first.scores)]
    for _ in range(1 if box else _ASKED_AGAIN):
        if len(boxes):
            prompts.append(tuple(boxes[0].tolist()))
            boxes = boxes[_box_ious(boxes, boxes[0]) < _SAME_BOX]
    return _scored(embedding, prompts, box, click)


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
