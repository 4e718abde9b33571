"""Shows reconstructions: as panels, which are also the paper's Figure 10, or as a page."""

import html
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from ssl_net.files.atomic import write_text
from ssl_net.files.folders import as_name
from ssl_net.files.pictures import read_picture
from ssl_net.geometry import camera
from ssl_net.inference.predictor import Predictor
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.plots import viewer
from ssl_net.plots.cloud_pictures import COMMON_ROTATION, PREDICTED_COLOUR, cloud_picture
from ssl_net.plots.panels import Panel, draw_panels, save_figure

_PHOTOGRAPH_SIDE = 320
_OTHER_VIEWS = {
    "From the side": camera.rotations_at(np.radians(90), np.radians(10)),
    "From behind": camera.rotations_at(np.radians(215), np.radians(35)),
}


def write_preview(
    path: Path, photograph: Path, predictor: Predictor, result: Reconstruction
) -> None:
    """Writes the preview of a batch of one, as PNG or HTML according to the suffix."""
    if path.suffix.lower() == ".html":
        write_text(path, _page(photograph, predictor, result))
    else:
        save_figure(draw_reconstructions([photograph], predictor, result), path)


def draw_reconstructions(
    photographs: Sequence[Path], predictor: Predictor, result: Reconstruction, dpi: int = 150
) -> Figure:
    """Draws a row for each photograph, with its mask, its cloud and any recovered silhouette."""
    recovered = predictor.recovered_silhouettes(result)
    rows = []
    for index, path in enumerate(photographs):
        cloud, colour, seen_from = _scene(result, index)
        row = [Panel(_thumbnail(path), as_name(path.name)), Panel(result.pictures[index, ..., 3])]
        row += [Panel(cloud_picture(cloud, r, colour)) for r in (seen_from, *_OTHER_VIEWS.values())]
        rows.append(row if recovered is None else [*row, Panel(recovered[index, ..., 0])])
    first = "As photographed" if predictor.has_pose else "From the front"
    headings = ["Photograph", "Mask", first, *_OTHER_VIEWS, "Recovered"][: len(rows[0])]
    return draw_panels(rows, headings, f"Weights: {predictor.description}", dpi)


def _page(photograph: Path, predictor: Predictor, result: Reconstruction) -> str:
    cloud, colour, seen_from = _scene(result, 0)
    seen = np.rint(255 * result.pictures[0, ..., :3].clip(0, 1)).astype(np.uint8)
    pictures = {"the photograph": _thumbnail(photograph), "what the network saw": seen}
    layout = {"scene": viewer.scene(seen_from), "height": 620, "margin": dict.fromkeys("lrtb", 0)}
    parts = [
        f'<p class="note">Weights: {html.escape(predictor.description)}</p>',
        *(f'<img height="192" alt="{k}" src="{viewer.data_url(v)}">' for k, v in pictures.items()),
        "<p>Drag the cloud to turn it.</p>",
        viewer.embedded([viewer.cloud_trace(cloud, colour, size=4.5)], layout),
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
