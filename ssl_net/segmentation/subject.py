"""Chooses which of SAM's masks is the object that the photographer, a click or a box means.

Each mask's score is a weighted sum of cues. `experiments/fit_subject.py` fits the weights.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ssl_net.segmentation.cues import boxes_of, cues_of
from ssl_net.segmentation.network import Embedding, Prompt

HINTS = ("none", "click", "box")
# Each cue's weight with each kind of hint.
# WEIGHTS
_WEIGHTS = {
    "predicted IoU": (0.11, 0.76, 7.62),
    "stability": (9.56, 7.88, 5.39),
    "size": (0.2, 0.26, 0.2),
    "size squared": (-0.08, -0.07, 0.04),
    "extent": (2.5, -0.01, -3.23),
    "distance from the middle": (-8.98, 1.81, -9.32),
    "contact with top and sides": (-1.97, -2.08, -3.9),
    "contact with the bottom": (-1.3, -4.06, -3.86),
    "share of its box": (-3.08, -1.96, 2.44),
    "raggedness": (0.24, 0.83, -1.99),
    "agreement": (0.11, 0.16, 0.75),
    "part of a better mask": (-2.81, -3.14, -0.84),
    "likeness to the frame": (-7.5, 4.57, -3.87),
    "prompted by a box": (-0.46, -0.07, 0.0),
    "fit to the hint": (0.0, 2.14, 0.52),
}
# END
# These are asked of a picture that has no box. A click tends to give a part, and a box a whole.
_CLICKS = [(0.5, 0.5), *itertools.product((0.23, 0.41, 0.59, 0.77), repeat=2)]
_INSETS = [(0.04, 0.04), (0.15, 0.15), (0.3, 0.3), (0.3, 0.08), (0.08, 0.3)]
SURVEY: list[Prompt] = [*_CLICKS, *((x, y, 1 - x, 1 - y) for x, y in _INSETS)]
_ASKED_AGAIN, _SAME_BOX = 3, 0.85


class Candidates(NamedTuple):
    """Holds masks' logits (n, s, s), their cues (n,) by name, and their scores (n,)."""

    logits: np.ndarray
    cues: dict[str, np.ndarray]
    scores: np.ndarray


def choose(embedding: Embedding, box: Prompt | None, click: Prompt | None) -> np.ndarray:
    """Returns the logits (s, s) of the object."""
    found = candidates(embedding, box, click)
    return found.logits[found.scores.argmax()]


def candidates(embedding: Embedding, box: Prompt | None, click: Prompt | None) -> Candidates:
    """Returns the masks to choose from, scored."""
    prompts = [*([click] if click else []), *([box] if box else SURVEY)]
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
    masks = embedding.masks(prompts)
    logits, cues = masks.logits, cues_of(masks, embedding)
    count, side, _ = logits.shape
    asked = np.arange(count) // (count // len(prompts))
    cues["prompted by a box"] = np.array([len(prompt) == 4 for prompt in prompts], float)[asked]
    if box:
        cues["fit to the hint"] = _box_ious(boxes_of(logits > 0), np.array(box))
    else:
        cues["fit to the hint"] = (asked == 0) * float(bool(click))
    kind = HINTS.index("box" if box else "click" if click else "none")
    scores = np.sum([weights[kind] * cues[name] for name, weights in _WEIGHTS.items()], axis=0)

    is_possible = (logits > 0).any(axis=(1, 2))
    if click:
        column, row = (min(int(share * side), side - 1) for share in click)
        is_possible &= (logits[:, row, column] > 0) | (asked == 0)
    return Candidates(logits, cues, np.where(is_possible, scores, -np.inf))


def _box_ious(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Returns the IoU (n,) of boxes (n, 4) with one box (4,)."""
    shared = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    overlaps = shared.clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod()
    return overlaps / (areas - overlaps)
