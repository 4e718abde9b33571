"""Lays pictures out in a grid, with captions."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ssl_net.files.atomic import replacing

_PANEL, _LINE, _MARGIN = 1.4, 0.16, 0.08  # Inches.
_LETTERS_PER_INCH = 14


class Panel(NamedTuple):
    """A picture (H, W), (H, W, 3) or (H, W, 4), as uint8 or from 0 to 1, and the text under it."""

    picture: np.ndarray
    caption: str = ""


def draw_panels(
    rows: Sequence[Sequence[Panel]], headings: Sequence[str], title: str, dpi: int = 150
) -> Figure:
    """Returns a figure with a column of panels under each heading. A row may have fewer panels."""
    width = len(headings) * _PANEL + 2 * _MARGIN
    title_lines = _wrapped(title, width)
    heading_lines = [_wrapped(heading.replace(" (", "\n("), _PANEL) for heading in headings]
    captions = [[_wrapped(panel.caption, 1.15 * _PANEL) for panel in row] for row in rows]
    row_height = _PANEL + _LINE * max(len(lines) for row in captions for lines in row)
    top = 3 * _MARGIN + _LINE * (len(title_lines) + max(map(len, heading_lines)))
    height = top + len(rows) * row_height + _MARGIN
    figure = Figure(figsize=(width, height), dpi=dpi)

    def write(lines: list[str], x: float, y: float, **style: object) -> None:
        figure.text(x / width, 1 - y / height, "\n".join(lines), style, parse_math=False)

    write(title_lines, _MARGIN, _MARGIN, size=8.5, va="top")
    for column, lines in enumerate(heading_lines):
        write(lines, _MARGIN + (column + 0.5) * _PANEL, top, size=9, ha="center", va="bottom")
    for number, row in enumerate(rows):
        bottom = top + number * row_height + _PANEL
        for column, panel in enumerate(row):
            left = _MARGIN + column * _PANEL
            side = 0.96 * _PANEL
            box = ((left + 0.02 * _PANEL) / width, 1 - bottom / height, side / width, side / height)
            axes = figure.add_axes(box)
            axes.set_axis_off()
            axes.imshow(panel.picture, cmap="gray", vmin=0, vmax=1)
            lines = captions[number][column]
            write(lines, left + _PANEL / 2, bottom + 0.02, size=7.5, ha="center", va="top")
    return figure


def on_black(picture: np.ndarray) -> np.ndarray:
    """Returns uint8 RGBA (..., 4) on black, as the networks see it, as uint8 RGB (..., 3)."""
    return (picture[..., :3] * (picture[..., 3:] / 255)).round().astype(np.uint8)


def save_figure(figure: Figure, path: Path) -> None:
    """Replaces `path`, in the format of its suffix."""
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:])


def save_for_print(figure: Figure, stem: Path) -> None:
    """Replaces `<stem>.png` and `<stem>.pdf`."""
    # Publishers refuse Matplotlib's default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        for suffix in (".png", ".pdf"):
            save_figure(figure, stem.with_name(stem.name + suffix))


def _wrapped(text: str, inches: float) -> list[str]:
    letters = int(inches * _LETTERS_PER_INCH)
    return [
        part for line in text.splitlines() for part in textwrap.wrap(line, letters, max_lines=4)
    ]
