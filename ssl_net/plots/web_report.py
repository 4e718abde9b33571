"""Builds the HTML page of an evaluation."""

import html
from collections.abc import Sequence
from typing import Any

from ssl_net.files.tables import Table
from ssl_net.plots import viewer
from ssl_net.plots.cloud_pictures import PREDICTED_COLOUR, TRUE_COLOUR
from ssl_net.plots.panels import on_black
from ssl_net.plots.results import Example

RANKS = ("best", "median", "worst")
# The bottom and the top of each row, as shares of the figure's height.
_PICTURES, _PREDICTIONS, _TARGETS = (0.8, 0.94), (0.4, 0.79), (0.0, 0.39)


def report_page(tables: Sequence[Table], groups: Sequence[tuple[str, Sequence[Example]]]) -> str:
    """Returns a page with the tables, and a menu of groups of a best, median and worst case."""
    advice = (
        "<h2>Best, median and worst cases by CD</h2><p>Each picture stands over its predicted "
        "(orange) and its true (grey) cloud, before any ICP. Drag a cloud to turn it.</p>"
    )
    return viewer.page("SSL-Net evaluation", [*map(_table, tables), advice, _cases(groups)])


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    header, *rows = table.rows
    body = row(header, "th") + "".join(row(cells, "td") for cells in rows)
    return (
        f"<p>{'<br>'.join(map(html.escape, table.title.splitlines()))}</p>"
        f'<div class="wide{" total" * table.has_total}"><table>{body}</table></div>'
        f'<p class="note">{html.escape(" ".join(table.notes))}</p>'
    )


def _cases(groups: Sequence[tuple[str, Sequence[Example]]]) -> str:
    # A browser allows only a few 3D scenes, so the groups take turns in the same six.
    traces, owners = [], []
    for number, (_, examples) in enumerate(groups):
        for column, example in enumerate(examples):
            clouds = ((example.prediction, PREDICTED_COLOUR), (example.target, TRUE_COLOUR))
            for row, (cloud, colour) in enumerate(clouds):
                place = {"scene": _scene_name(column, row), "visible": number == 0}
                traces.append(viewer.cloud_trace(cloud, colour) | place)
                owners.append(number)
    layouts = [_layout(examples) for _, examples in groups]
    buttons = [
        {
            "label": _as_text(name),
            "method": "update",
            "args": [{"visible": [owner == number for owner in owners]}, layouts[number]],
        }
        for number, (name, _) in enumerate(groups)
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1.015, "yanchor": "bottom"}
    frame = {"height": 950, "margin": {"l": 0, "r": 0, "t": 50, "b": 0}, "updatemenus": [menu]}
    return viewer.embedded(traces, layouts[0] | frame)


def _layout(examples: Sequence[Example]) -> dict[str, Any]:
    layout: dict[str, Any] = {"images": [], "annotations": []}
    for column, (rank, example) in enumerate(zip(RANKS, examples, strict=True)):
        left, right = column / len(RANKS), (column + 1) / len(RANKS)
        place = {"xref": "paper", "yref": "paper", "x": (left + right) / 2, "xanchor": "center"}
        name = _as_text(f"{example.category}/{example.id}")
        text = f"<b>{rank}: CD {example.cd:.2f}</b>, view {example.view:02d}<br>{name}"
        label = {"text": text, "y": _PICTURES[1], "yanchor": "bottom", "showarrow": False}
        layout["annotations"].append(place | label)
        size = {"y": _PICTURES[1], "sizex": right - left, "sizey": _PICTURES[1] - _PICTURES[0]}
        layout["images"].append(
            place | size | {"source": viewer.data_url(on_black(example.picture))}
        )
        for row, heights in enumerate((_PREDICTIONS, _TARGETS)):
            domain = {"domain": {"x": [left, right], "y": heights}}
            layout[_scene_name(column, row)] = viewer.scene(example.rotation) | domain
    return layout


def _scene_name(column: int, row: int) -> str:
    number = 2 * column + row
    return f"scene{number + 1}" if number else "scene"


def _as_text(text: str) -> str:
    """Escapes a label, since Plotly reads tags and entities in it."""
    return html.escape(text, quote=False)
