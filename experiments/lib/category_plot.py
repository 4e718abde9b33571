"""Plots methods' scores by category, as in the paper's Figures 5 and 6."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

_MOST_CATEGORIES = 30
# Okabe and Ito's colours, which colour-blind readers can tell apart, and a shape each for print.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000")
_MARKERS = "osD^vPX"

Means = tuple[Mapping[str, float], float]  # Each category's mean, and the overall mean.


def draw_by_category(metrics: Mapping[str, Mapping[str, Means]], title: str) -> Figure:
    """Returns a chart for each metric, with a mark for each method in each category."""
    figure = Figure(figsize=(9, 1.4 + 2.6 * len(metrics)), dpi=150, layout="constrained")
    lines = (textwrap.fill(line, 130) for line in title.splitlines())
    figure.suptitle("\n".join(lines), x=0.01, ha="left", size=8.5, parse_math=False)
    charts = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
    for axes, (metric, methods) in zip(charts, metrics.items(), strict=True):
        styles = zip(np.linspace(-0.3, 0.3, len(methods)), _COLOURS, _MARKERS, strict=False)
        for (label, (means, mean)), (shift, colour, marker) in zip(
            methods.items(), styles, strict=True
        ):
            names = list(means)[:_MOST_CATEGORIES]
            values = [*(means[name] for name in names), mean]
            axes.plot(np.arange(len(values)) + shift, values, marker, color=colour, label=label)
        slant = {"rotation": 45, "ha": "right"} if len(names) > 8 else {}
        axes.set_xticks(range(len(values)), [*names, "mean"], parse_math=False, **slant)
        axes.set(ylabel=metric, xlim=(-0.5, len(names) + 0.5))
        for column in range(1, len(values), 2):
            axes.axvspan(column - 0.5, column + 0.5, color="0.95", zorder=0)
        axes.grid(axis="y", color="0.88")
        axes.spines[["top", "right"]].set_visible(False)
    handles = charts[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure
