"""The picture of an evaluation: inputs, predictions and truths side by side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ssl_net.plots.clouds import PREDICTED_COLOUR, TRUE_COLOUR, draw_cloud

_EXAMPLES_PER_ROW = 3
_PANEL_INCHES, _TITLE_INCHES = 1.5, 0.95


class Example(NamedTuple):
    """A picture (128, 128, 3), two clouds (n, 3), and the R (3, 3) to draw them from."""

    label: str
    picture: np.ndarray
    prediction: np.ndarray
    truth: np.ndarray
    rotation: np.ndarray


def draw_results(examples: Sequence[Example], title: str) -> Figure:
    """Three panels an example."""
    rows, columns = math.ceil(len(examples) / _EXAMPLES_PER_ROW), 3 * _EXAMPLES_PER_ROW
    height = rows * (_PANEL_INCHES + 0.25) + _TITLE_INCHES
    figure = Figure(figsize=(columns * _PANEL_INCHES, height), dpi=110)
    figure.text(0.01, 1 - 0.1 / height, title, va="top", fontsize=10, parse_math=False)
    margins = {
        "left": 0.01,
        "right": 0.99,
        "bottom": 0.05 / height,
        "top": 1 - _TITLE_INCHES / height,
    }
    panels = figure.subplots(rows, columns, gridspec_kw={**margins, "wspace": 0.03}).reshape(-1, 3)
    for axes in panels.flat:
        axes.set_axis_off()
    for example, (picture, prediction, truth) in zip(examples, panels, strict=False):
        picture.imshow(np.clip(example.picture, 0, 1))
        draw_cloud(prediction, example.prediction, example.rotation, PREDICTED_COLOUR)
        draw_cloud(truth, example.truth, example.rotation, TRUE_COLOUR)
        for axes, label in ((picture, example.label), (prediction, "predicted"), (truth, "true")):
            axes.set_title(label, fontsize=9, pad=3, parse_math=False)
    return figure
