"""Shows reconstructions: as panels, which are also the paper's Figure 10, or as a page."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from ssl_net.files.atomic import write_text
from ssl_net.files.folders import as_name
from ssl_net.files.mesh_writer import vertex_colours
from ssl_net.files.pictures import read_picture
from ssl_net.geometry import camera
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.plots import viewer
from ssl_net.plots.cloud_pictures import COMMON_ROTATION, PREDICTED_COLOUR, cloud_picture
from ssl_net.plots.panels import Panel, draw_panels, save_figure

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

_PHOTOGRAPH_SIDE = 320


def write_preview(
    path: Path, photograph: Path, predictor: "Predictor", result: Reconstruction, mesh: bool = False
) -> None:
    """Writes the preview of a batch of one, as PNG or HTML according to the suffix.

    With `mesh`, the HTML page shows the mesh in place of the cloud.
    """
    if path.suffix.lower() == ".html":
        write_text(path, _page(photograph, predictor, result, mesh))
    else:
        save_figure(draw_reconstructions([photograph], predictor, result), path)


def draw_reconstructions(
    photographs: Sequence[Path], predictor: "Predictor", result: Reconstruction, dpi: int = 150
) -> Figure:
    """Draws a row for each photograph, with its mask, its cloud and any recovered silhouette."""
    recovered = predictor.recovered_silhouettes(result)
    rows = []
    for index, path in enumerate(photographs):
        cloud, colour, seen_from = _scene(result, index)
        row = [Panel(_thumbnail(path), as_name(path.name)), Panel(result.pictures[index, ..., 3])]
        row.append(Panel(cloud_picture(cloud, seen_from, colour)))
        for rotation, where in zip(views_across(seen_from), ("left", "bottom"), strict=True):
            caption = f"camera at the {where}" if predictor.has_pose else ""
            row.append(Panel(cloud_picture(cloud, rotation, colour), caption))
        rows.append(row if recovered is None else [*row, Panel(recovered[index, ..., 0])])
    first = "As photographed" if predictor.has_pose else "From the front"
    headings = ["Photograph", "Mask", first, "From the side", "From above", "Recovered"]
    return draw_panels(rows, headings[: len(rows[0])], f"Weights: {predictor.description}", dpi)


def views_across(rotation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns cameras R (3, 3) at the side and overhead, which show the depth that R (3, 3) hides.

    The first looks at right angles to R, and has it at the left. The second has it at the bottom.
    """
    azimuth, _ = camera.angles_of(rotation)
    side = camera.rotations_at(azimuth - np.pi / 2, np.zeros(()))
    return side, camera.rotations_at(azimuth, np.array(np.pi / 2))


def turnable(result: Reconstruction, mesh: bool) -> tuple[list[dict], dict[str, Any]]:
    """Returns Plotly's traces and layout for the cloud or the mesh of a batch of one."""
    cloud, colour, seen_from = _scene(result, 0)
    if mesh:
        (surface,) = result.meshes
        colour = PREDICTED_COLOUR if (rgb := vertex_colours(surface)) is None else rgb / 255
        trace = viewer.mesh_trace(surface.vertices, surface.faces, colour)
    else:
        trace = viewer.cloud_trace(cloud, colour, size=3.5)
    return [trace], {"scene": viewer.scene(seen_from), "margin": dict.fromkeys("lrtb", 0)}


def _page(photograph: Path, predictor: "Predictor", result: Reconstruction, mesh: bool) -> str:
    seen = np.rint(255 * result.pictures[0, ..., :3].clip(0, 1)).astype(np.uint8)
    pictures = {"the photograph": _thumbnail(photograph), "what the network saw": seen}
    traces, layout = turnable(result, mesh)
    parts = [
        f'<p class="note">Weights: {html.escape(predictor.description)}</p>',
        *(f'<img height="192" alt="{k}" src="{viewer.data_url(v)}">' for k, v in pictures.items()),
        f"<p>Drag the {'mesh' if mesh else 'cloud'} to turn it.</p>",
        viewer.embedded(traces, {**layout, "height": 620}),
    ]
    return viewer.page(as_name(photograph.name), parts)


def _scene(result: Reconstruction, index: int) -> tuple[np.ndarray, str | np.ndarray, np.ndarray]:
    """Returns the cloud, its colours, and the camera to see it from first."""
    if result.rotations is None or result.colours is None:
        return result.points[index], PREDICTED_COLOUR, COMMON_ROTATION
    return result.points[index], result.colours[index] / 255, result.rotations[index]


def _thumbnail(path: Path) -> np.ndarray:
    picture = Image.fromarray(read_picture(path, longest_side=_PHOTOGRAPH_SIDE))
    return np.asarray(ImageOps.pad(picture, (_PHOTOGRAPH_SIDE,) * 2))
