"""Draws the picture of an evaluation, with inputs, predictions and targets side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ssl_net.plots.cloud_pictures import PREDICTED_COLOUR, TRUE_COLOUR, cloud_picture
from ssl_net.plots.panels import Panel, draw_panels, on_black

_HEADINGS = ("picture", "predicted", "ground truth") * 3


class Example(NamedTuple):
    """A scored view, with its RGBA picture (S, S, 4), two clouds (n, 3) and camera R (3, 3)."""

    category: str
    id: str
    view: int
    cd: float
    picture: np.ndarray
    prediction: np.ndarray
    target: np.ndarray
    rotation: np.ndarray


def draw_results(examples: Sequence[Example], title: str) -> Figure:
    """Returns a figure with three panels for each example, its clouds seen from its camera."""
    panels = []
    for example in examples:
        predicted = cloud_picture(example.prediction, example.rotation, PREDICTED_COLOUR)
        panels += [
            Panel(on_black(example.picture), example.category),
            Panel(predicted, f"CD {example.cd:.1f}"),
            Panel(cloud_picture(example.target, example.rotation, TRUE_COLOUR)),
        ]
    width = len(_HEADINGS)
    rows = [panels[start : start + width] for start in range(0, len(panels), width)]
    return draw_panels(rows, _HEADINGS, title, dpi=110)
