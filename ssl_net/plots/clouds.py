"""Draws one cloud."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ssl_net.geometry import camera

TRUE_COLOUR, PREDICTED_COLOUR = "#8a939e", "#eb6834"
_EYE = camera.translations_at(np.array(0.85))


def draw_cloud(axes: Axes, cloud: np.ndarray, rotation: np.ndarray, colour: str) -> None:
    """Draws a cloud (n, 3) from the camera R (3, 3), with far points darker and behind."""
    cloud = cloud[np.argsort(-cloud @ rotation[2])]
    nearness = np.linspace(0.35, 1, len(cloud))[:, None]
    u, v = camera.project(cloud, rotation, _EYE).T
    axes.scatter(u, v, s=3, c=nearness * to_rgb(colour), linewidths=0)
    axes.set(xlim=(12, camera.VIEW_SIZE - 12), ylim=(camera.VIEW_SIZE - 12, 12), aspect="equal")
