"""The fastest other ways to do each op on a CPU. All but `approx_match` take one pair of clouds."""

import numpy as np
import open3d
import ot
import tensorflow as tf
from pykdtree.kdtree import KDTree

from ssl_net.geometry.frames import to_unit_side


def chamfer(a: np.ndarray, b: np.ndarray) -> float:
    return KDTree(b).query(a)[0].mean() + KDTree(a).query(b)[0].mean()


def emd(a: np.ndarray, b: np.ndarray) -> float:
    # POT's own distances lose digits in float32.
    distances = ot.dist(a.astype(float), b.astype(float), metric="euclidean")
    return ot.emd2([], [], distances, numItermax=10**9)


def icp(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Returns the source cloud, aligned with the target by Open3D's ICP."""
    registration = open3d.pipelines.registration
    clouds = [
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
        for points in (source, target)
    ]
    until = registration.ICPConvergenceCriteria(1e-10, 1e-10, 1000)
    motion = registration.registration_icp(*clouds, 1e3, criteria=until).transformation
    return (source @ motion[:3, :3].T + motion[:3, 3]).astype(np.float32)


def protocol(prediction: np.ndarray, truth: np.ndarray, drawn: np.ndarray) -> list[float]:
    """Returns CD and EMD times 100, scoring the predicted points whose indices are `drawn`."""
    prediction = to_unit_side(prediction)[drawn]
    truth = icp(to_unit_side(truth), prediction)
    return [100 * chamfer(truth, prediction), 100 * emd(truth, prediction)]


@tf.function(jit_compile=True, autograph=False)
def approx_match(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """Returns the approximate matching's cost (B,) for clouds (B, n, 3) of equal size."""
    squared = sum(tf.square(a[:, :, None, axis] - b[:, None, :, axis]) for axis in range(3))
    distances = tf.sqrt(squared)
    supply = capacity = tf.ones_like(a[..., 0])
    cost = 0.0
    for sharpness in [4.0**power for power in range(7, -2, -1)] + [0.0]:
        affinity = tf.exp(-sharpness * squared)
        u = supply / (1e-9 + tf.linalg.matvec(affinity, capacity))
        asked = capacity * (u[:, None] @ affinity)[:, 0]
        v = capacity * tf.minimum(1.0, capacity / (asked + 1e-9))
        cost += tf.reduce_mean(u * tf.linalg.matvec(affinity * distances, v), axis=1)
        supply = tf.nn.relu(supply - u * tf.linalg.matvec(affinity, v))
        capacity = tf.nn.relu(capacity - asked)
    return cost
