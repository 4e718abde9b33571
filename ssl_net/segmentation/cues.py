"""Measures what tells a whole object from a part of one, a group of them, or the background."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from ssl_net.segmentation.network import Embedding, Prompt
from ssl_net.segmentation.saliency import unit

Cues = dict[str, np.ndarray]  # Each has a number (n,) for every mask.

_FRAME = 2  # The frame's depth, in places of the masks at half their resolution.


def cues_of(embedding: Embedding, prompts: Sequence[Prompt]) -> Cues:
    """Returns the cues of all the masks that SAM gives for the prompts."""
    logits, predicted_iou = embedding.masks(prompts)
    logits = logits[:, ::2, ::2]
    shapes = logits > 0
    stability = _stability_of(logits)
    asked = np.arange(len(shapes)) * len(prompts) // len(shapes)
    by_box = np.array([len(prompt) == 4 for prompt in prompts])[asked]
    cues = {
        "predicted IoU": predicted_iou,
        "predicted error": np.log(1.01 - predicted_iou),
        "predicted IoU from a box": predicted_iou * by_box,
        "prompted by a box": by_box * 1.0,
        "stability": stability,
        "instability": np.log(1.01 - stability),
        "blur": np.log(((abs(logits) < 2).sum(axis=(1, 2)) + 1) / _outline_length(shapes)),
        **_shape_cues(shapes),
        **_appearance_cues(shapes[:, ::2, ::2], embedding.features["coarse"][0]),
        **_saliency_cues(shapes, embedding.saliency),
    }

    flat = shapes.reshape(len(shapes), -1).astype(np.float32)
    shared, areas = flat @ flat.T, np.maximum(flat.sum(axis=1), 1)
    ious = shared / (areas[:, None] + areas - shared)
    is_part = (shared > 0.9 * areas[:, None]) & (ious < 0.85)  # The row is a part of the column.
    quality = predicted_iou * stability
    contact = cues["contact with top and sides"] + cues["contact with the bottom"] / 2
    return cues | {
        "agreement": np.log(((ious > 0.85) @ quality + 0.5) / len(shapes)),
        "agreement with a click": (ious * ~by_box * predicted_iou).max(axis=1),
        "agreement with the first prompt": ious[:, asked == 0].max(axis=1),
        "part of a better mask": (is_part * quality * (1 - contact / 1.5)).max(axis=1) ** 2,
    }


def _stability_of(logits: np.ndarray) -> np.ndarray:
    """Returns the IoU (...) of the masks that a high and a low threshold cut from (..., s, s)."""
    return (logits > 1).sum(axis=(-2, -1)) / np.maximum((logits > -1).sum(axis=(-2, -1)), 1)


def boxes_of(shapes: np.ndarray) -> np.ndarray:
    """Returns the boxes (n, 4) of square masks (n, s, s), as shares of their side."""
    lines = np.stack([shapes.any(axis=1), shapes.any(axis=2)], axis=1)
    starts, margins = lines.argmax(axis=2), lines[..., ::-1].argmax(axis=2)
    return np.hstack([starts, shapes.shape[1] - margins]) / shapes.shape[1]


def _outline_length(shapes: np.ndarray) -> np.ndarray:
    return 1 + np.sum([np.diff(shapes, axis=axis).sum(axis=(1, 2)) for axis in (1, 2)], axis=0)


def _shape_cues(shapes: np.ndarray) -> Cues:
    """Returns the size, place and form of square masks (n, s, s)."""
    count, side, _ = shapes.shape
    flat = shapes.reshape(count, -1).astype(np.float32)
    areas = np.maximum(flat.sum(axis=1), 1)
    size = np.log(areas / side**2).clip(-7)
    boxes = boxes_of(shapes)
    sides = boxes[:, 2:] - boxes[:, :2]
    places = (np.indices((side, side), np.float32).reshape(2, -1).T + 0.5) / side - 0.5
    middle = np.exp(-np.square(places).sum(axis=1) / 0.03)
    edges = (shapes[:, :_FRAME], shapes[:, -_FRAME:], shapes[..., :_FRAME], shapes[..., -_FRAME:])
    top, bottom, left, right = (np.sqrt(edge.mean(axis=(1, 2))) for edge in edges)
    parts = (ndimage.label(shape, np.ones((3, 3)))[0] for shape in shapes)
    largest = [np.bincount(labels.ravel(), minlength=2)[1:].max() for labels in parts]
    return {
        "size": size,
        "size squared": size**2,
        "extent": sides.max(axis=1),
        "distance from the middle": np.linalg.norm(flat @ places / areas[:, None], axis=1),
        "share of the middle": flat @ middle / middle.sum(),
        "contact with top and sides": top + left + right,
        "contact with the bottom": bottom,
        "share of its box": areas / side**2 / sides.prod(axis=1),
        "share in one piece": largest / areas,
        "raggedness": np.log(np.maximum(_outline_length(shapes) / (2 * side * sides.sum(1)), 0.5)),
    }


def _saliency_cues(shapes: np.ndarray, saliency: np.ndarray) -> Cues:
    """Compares masks (n, s, s) with the probabilities (p, p) of showing the subject."""
    resized = Image.fromarray(saliency).resize(shapes.shape[1:], Image.Resampling.BOX)
    flat, likely = shapes.reshape(len(shapes), -1).astype(np.float32), np.asarray(resized).ravel()
    shared, areas = flat @ likely, flat.sum(axis=1) + 1
    return {
        "overlap with the salient": shared / (areas + likely.sum() - shared),
        "saliency": shared / areas,
        "share of the salient": shared / (likely.sum() + 1),
    }


def _appearance_cues(shapes: np.ndarray, features: np.ndarray) -> Cues:
    """Compares the features (s, s, C) in masks (n, s, s) with others, by their cosines."""
    features = unit(features - features.mean(axis=(0, 1)))
    frame = np.concatenate([features[1], features[-2], features[:, 1], features[:, -2]])
    features = features.reshape(-1, frame.shape[1])
    inside = shapes.reshape(len(shapes), -1).astype(np.float32)
    around = ndimage.maximum_filter(shapes, (1, 5, 5)).reshape(inside.shape) - inside
    to_frame = (features @ frame.T).max(axis=1)
    return {
        "likeness to the frame": (inside @ to_frame + 1) / (inside.sum(axis=1) + 1),
        "likeness to its surround": (unit(inside @ features) * unit(around @ features)).sum(1),
    }
