"""Finds where a fine, even mesh passes through itself."""

import numpy as np
from scipy import spatial

# Faces that meet at less than 45 degrees are taken to be of one sheet, which saves most tests.
_PARALLEL = 0.7
_TOLERANCE = 1e-6


def crossing_faces(vertices: np.ndarray, faces: np.ndarray, reach: float) -> np.ndarray:
    """Returns the faces (K, 3) that cross another whose centre is within `reach` of their own."""
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    tree = spatial.KDTree(corners.mean(axis=1), balanced_tree=False)
    pairs = tree.query_pairs(reach, output_type="ndarray")
    pairs = pairs[np.einsum("pk,pk->p", *normals.take(pairs.T, axis=0)) < _PARALLEL]
    first, second = np.concatenate([pairs, pairs[:, ::-1]]).T

    # An edge of the first face must pass through the second's plane, and do so within that face.
    heights = np.einsum("pck,pk->pc", corners[first] - corners[second, :1], normals[second])
    pair, start = np.nonzero(heights * np.roll(heights, -1, axis=1) < -(_TOLERANCE**2))
    first, second, end = first[pair], second[pair], (start + 1) % 3
    share = heights[pair, start] / (heights[pair, start] - heights[pair, end])
    place = corners[first, start] + share[:, None] * (corners[first, end] - corners[first, start])
    spokes = corners[second] - place[:, None]
    turns = np.einsum("pck,pk->pc", np.cross(spokes, np.roll(spokes, -1, axis=1)), normals[second])
    crosses = (turns > _TOLERANCE**2).all(axis=1)
    return faces[np.union1d(first[crosses], second[crosses])]
