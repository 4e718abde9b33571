"""Builds self-contained HTML pages with clouds and meshes that can be turned."""

import base64
import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.io
from matplotlib.colors import to_hex, to_rgb

from ssl_net.files.pictures import encode_png
from ssl_net.plots.cloud_pictures import brightness

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d242c; max-width: 1100px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: 0.2em 0.7em; text-align: right; }
th:first-child, td:first-child { text-align: left; }
th { border-bottom: 1px solid; }
.total tr:last-child td { border-top: 1px solid; font-weight: 600; }
.wide { overflow-x: auto; }
.note { color: #56616d; font-size: 0.9em; }
"""
_EYE_DISTANCE = 1.35


def page(title: str, parts: Sequence[str]) -> str:
    """Returns a whole document around parts that are HTML already."""
    title = html.escape(title)
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<link rel="icon" href="data:,"><title>{title}</title><style>{_STYLE}</style>'
    )
    body = "\n".join([f"<h1>{title}</h1>", *parts])
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def embedded(traces: Sequence[dict], layout: dict[str, Any]) -> str:
    """Returns a Plotly figure as HTML that includes Plotly's script."""
    return plotly.io.to_html(
        {"data": traces, "layout": {"showlegend": False, **layout}},
        config={"displayModeBar": False, "scrollZoom": False},
        full_html=False,
        validate=False,
        div_id="viewer",
    )


def cloud_trace(cloud: np.ndarray, colour: str | np.ndarray, size: float = 2.6) -> dict[str, Any]:
    """Returns the Plotly trace of a cloud (n, 3). `colour` is a name, or RGB (n, 3) from 0 to 1."""
    light = brightness(cloud)
    marker: dict[str, Any]
    if isinstance(colour, str):
        scale = [[0, "#000000"], [1, to_hex(to_rgb(colour))]]
        marker = {"color": light.round(2).tolist(), "colorscale": scale, "cmin": 0, "cmax": 1}
    else:
        marker = {"color": [to_hex(rgb) for rgb in colour * light[:, None]]}
    x, y, z = _upright(cloud.astype(float)).round(3).T.tolist()
    style = {"type": "scatter3d", "mode": "markers", "hoverinfo": "skip"}
    return {**style, "x": x, "y": y, "z": z, "marker": {**marker, "size": size}}


def mesh_trace(vertices: np.ndarray, faces: np.ndarray, colour: str | np.ndarray) -> dict[str, Any]:
    """Returns the Plotly trace of a mesh. `colour` is a name, or RGB (V, 3) from 0 to 1."""
    rgb = np.broadcast_to(to_rgb(colour) if isinstance(colour, str) else colour, vertices.shape)
    places = dict(zip("xyz", _upright(vertices).round(4).T.tolist(), strict=True))
    corners = dict(zip("ijk", faces.T.tolist(), strict=True))
    # Plotly drops normals that are shorter than its thresholds, which suit far larger faces.
    lighting = {"ambient": 0.45, "diffuse": 0.55, "specular": 0.15, "roughness": 0.6}
    lighting |= {"vertexnormalsepsilon": 0, "facenormalsepsilon": 0}
    style: dict[str, Any] = {"type": "mesh3d", "hoverinfo": "skip", "lighting": lighting}
    style["lightposition"] = {"x": -30, "y": 60, "z": 0}  # Just above and left of the eye.
    return {**style, **places, **corners, "vertexcolor": np.rint(255 * rgb).astype(int).tolist()}


def scene(rotation: np.ndarray) -> dict[str, Any]:
    """Returns the layout of a scene that starts as seen from the camera R (3, 3)."""
    axis = {"visible": False, "range": [-0.55, 0.55]}
    eye = dict(zip("xyz", (-_EYE_DISTANCE * _upright(rotation[2])).tolist(), strict=True))
    axes = {f"{name}axis": axis for name in "xyz"}
    return {**axes, "aspectmode": "cube", "dragmode": "turntable", "camera": {"eye": eye}}


def data_url(picture: np.ndarray) -> str:
    """Returns a uint8 picture (H, W, 3) or (H, W, 4) as a PNG data URL."""
    png = encode_png(np.ascontiguousarray(picture))
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _upright(points: np.ndarray) -> np.ndarray:
    """Turns points (..., 3) so that z is up, as Plotly's turntable needs."""
    return points[..., [2, 0, 1]]
