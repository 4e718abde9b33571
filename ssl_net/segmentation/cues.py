"""Measures what tells a whole object from a part of one, a group of them, or the background."""

import numpy as np

from ssl_net.segmentation.network import Embedding, Masks

_FRAME = 2  # The frame's depth, in places of the masks at half their resolution.


def cues_of(masks: Masks, embedding: Embedding) -> dict[str, np.ndarray]:
    """Returns named measures (n,) of masks of one picture, some of which compare the masks."""
    logits = masks.logits[:, ::2, ::2]
    shapes = logits > 0
    count, side, _ = shapes.shape
    flat = shapes.reshape(count, -1).astype(np.float32)
    areas = np.maximum(flat.sum(axis=1), 1)
    stability = (logits > 1).sum(axis=(1, 2)) / np.maximum((logits > -1).sum(axis=(1, 2)), 1)
    quality = masks.predicted_iou * stability

    boxes = boxes_of(shapes)
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1 / side)
    outline = sum(np.diff(shapes, axis=axis).sum(axis=(1, 2)) for axis in (1, 2)) / side
    places = ((np.indices((side, side)).reshape(2, -1).T + 0.5) / side - 0.5).astype(np.float32)
    edges = (shapes[:, :_FRAME], shapes[:, -_FRAME:], shapes[..., :_FRAME], shapes[..., -_FRAME:])
    top, bottom, left, right = (np.sqrt(edge.mean(axis=(1, 2))) for edge in edges)
    in_frame = np.clip(1 - (top + left + right + bottom / 2) / 1.5, 0, 1)

    shared = flat @ flat.T
    ious = shared / (areas[:, None] + areas - shared)
    is_part = (shared > 0.9 * areas[:, None]) & (ious < 0.85)  # The row is a part of the column.
    size = np.log(areas / side**2).clip(-7)
    return {
        "predicted IoU": masks.predicted_iou,
        "stability": stability,
        "size": size,
        "size squared": size**2,
        "extent": sides.max(axis=1),
        "distance from the middle": np.linalg.norm(flat @ places / areas[:, None], axis=1),
        "contact with top and sides": top + left + right,
        "contact with the bottom": bottom,
        "share of its box": areas / side**2 / sides.prod(axis=1),
        "raggedness": np.log(np.maximum(outline / (2 * sides.sum(axis=1)), 0.5)),
        "agreement": np.log(((ious > 0.85) @ quality + 0.5) / count),
        "part of a better mask": (is_part * (quality * in_frame)).max(axis=1) ** 2,
        "likeness to the frame": _likeness_to_frame(shapes[:, ::2, ::2], embedding),
    }


def boxes_of(shapes: np.ndarray) -> np.ndarray:
    """Returns the boxes (n, 4) of square masks (n, s, s), as shares of their side."""
    lines = np.stack([shapes.any(axis=1), shapes.any(axis=2)], axis=1)
    starts, margins = lines.argmax(axis=2), lines[..., ::-1].argmax(axis=2)
    return np.hstack([starts, shapes.shape[1] - margins]) / shapes.shape[1]


def _likeness_to_frame(shapes: np.ndarray, embedding: Embedding) -> np.ndarray:
    """Returns the mean (n,), over each mask, of the features' best cosine to any on the frame."""
    features = embedding.features["coarse"][0]
    features = features - features.mean(axis=(0, 1))
    features /= np.linalg.norm(features, axis=2, keepdims=True) + 1e-6
    frame = np.concatenate([features[1], features[-2], features[:, 1], features[:, -2]])
    likeness = (features.reshape(-1, frame.shape[1]) @ frame.T).max(axis=1)
    flat = shapes.reshape(len(shapes), -1)
    return (flat @ likeness + 1) / (flat.sum(axis=1) + 1)
