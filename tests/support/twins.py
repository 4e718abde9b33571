"""Slow, plain float64 versions of the ops and the metric for one pair, and clouds to try."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def clouds(seed, *shape):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (*shape, 3)).astype(np.float32)


def chamfer(a, b, power=1, reduce=np.mean):
    distances = cdist(a, b) ** power
    return reduce(distances.min(axis=1)) + reduce(distances.min(axis=0))


def emd(a, b):
    distances = cdist(a, b)
    return distances[linear_sum_assignment(distances)].mean()


def lower_bound(a, b, prices):
    prices = np.float64(prices)
    return max(0, (cdist(a, b) + prices).min(axis=1).mean() - prices.mean())


def approx_match(a, b):
    """The cost, and its gradients with the transported mass held constant."""
    distances = cdist(a, b)
    mass = max(distances.shape)
    supply, capacity = (np.full(size, mass / size) for size in distances.shape)
    moved = np.zeros_like(distances)
    for sharpness in [*4.0 ** np.arange(7, -2, -1), 0]:
        affinity = np.exp(-sharpness * distances**2)
        u = supply / (1e-9 + affinity @ capacity)
        asked = capacity * (u @ affinity)
        v = capacity * np.minimum(1, capacity / (asked + 1e-9))
        sent = u[:, None] * affinity * v
        capacity, supply = np.maximum(0, capacity - asked), np.maximum(0, supply - sent.sum(axis=1))
        moved += sent / mass
    pulls = (moved / np.where(distances > 0, distances, np.inf))[..., None] * (a[:, None] - b)
    return (moved * distances).sum(), pulls.sum(axis=1), -pulls.sum(axis=0)


def fscore(a, b, threshold):
    near = cdist(a, b) < threshold
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    return 2 * precision * recall / (precision + recall)


def icp(source, target):
    source, target = np.float64(source), np.float64(target)
    rotation, translation, previous = np.eye(3), np.zeros(3), np.inf
    tree = KDTree(target)
    for _ in range(1000):
        distances, nearest = tree.query(source @ rotation.T + translation)
        partners = target[nearest]
        u, _, vt = np.linalg.svd((partners - partners.mean(0)).T @ (source - source.mean(0)))
        rotation = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
        translation = partners.mean(0) - rotation @ source.mean(0)
        if abs(previous - distances.mean()) < 1e-10:
            break
        previous = distances.mean()
    return rotation, translation


def farthest_points(points, count):
    chosen = [0]
    while len(chosen) < count:
        chosen.append(cdist(points, points[chosen]).min(axis=1).argmax())
    return chosen


def numeric_gradient(function, points, step=1e-6):
    points = np.float64(points)
    nudges = step * np.eye(points.size).reshape(-1, *points.shape)
    slopes = [
        (function(points + nudge) - function(points - nudge)) / (2 * step) for nudge in nudges
    ]
    return np.reshape(slopes, points.shape)
