"""Builds and serves the page of `ssl-net serve`, with Gradio."""

import contextlib
import html
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import gradio as gr
import numpy as np
from gradio.components.plot import PlotData
from PIL import Image
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from ssl_net.errors import UserError
from ssl_net.files.cloud_writer import CLOUD_FORMATS
from ssl_net.files.mesh_writer import MESH_FORMATS
from ssl_net.files.pictures import read_picture
from ssl_net.inference.confidence import doubts
from ssl_net.inference.preview import turnable
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.masking import Point
from ssl_net.preprocessing.photographs import find_object

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

_SHOWN_SIDE, _PANEL_HEIGHT = 1024, 460
_VEIL, _BACKGROUND_LIGHT = "#27405e", 0.3
_FORMATS = {"Mesh": sorted(MESH_FORMATS), "Cloud": list(CLOUD_FORMATS)}
_LOCAL_NAMES = ["127.0.0.1", "localhost"]
_KEPT_SECONDS, _MOST_WAITING, _MOST_VISITORS = 3600, 16, 64
_CSS = "#viewer .modebar-container { display: none; } #found img { cursor: crosshair; }"
# A link would hold the last file until the server answers, so the file is made for each click.
_SAVE_FILE = """file => {
    const link = document.createElement("a");
    Object.assign(link, {href: file.url, download: file.orig_name}).click();
}"""


class Visit(NamedTuple):
    """Holds what the page remembers of a visitor's photograph."""

    upload: Path
    scale: float = 1  # The photograph's pixels to each one that is shown.
    result: Reconstruction | None = None


@contextlib.contextmanager
def serving(predictor: "Predictor", host: str, port: int | None, megabytes: int) -> Iterator[str]:
    """Serves the page from another thread, and yields its address."""
    page = build_page(predictor, megabytes)
    # Otherwise a website could reach a local page by pointing a name of its own at this machine.
    names = _LOCAL_NAMES if host in _LOCAL_NAMES else ["*"]
    try:
        _, address, _ = page.launch(
            server_name=host,
            server_port=port,
            share=False,
            max_file_size=f"{megabytes}mb",
            state_session_capacity=_MOST_VISITORS,
            app_kwargs={"middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=names)]},
            enable_monitoring=False,
            run_history=False,
            ssr_mode=False,
            footer_links=[],
            css=_CSS,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        where = f"{host}, port {port}" if port else host
        raise UserError(f"cannot listen on {where}; give another --port or --host") from error
    try:
        yield address
    finally:
        page.close(verbose=False)


def build_page(predictor: "Predictor", megabytes: int) -> gr.Blocks:
    """Returns the page, with its events connected."""
    expiry = (_KEPT_SECONDS // 6, _KEPT_SECONDS)
    with gr.Blocks(title="SSL-Net", analytics_enabled=False, delete_cache=expiry) as page:
        visit = gr.State()
        gr.Markdown("# SSL-Net\nOne photograph of a whole, upright object gives its shape.")
        upload = gr.File(label=f"Photograph (up to {megabytes} MB)", height=130, elem_id="upload")
        # A text box shows a file's name as text, where Gradio's alerts would read it as HTML.
        notes = gr.Textbox(label="Note", interactive=False, visible=False, elem_id="notes")
        with gr.Row(equal_height=True):
            found = gr.Image(
                label="Click another object to choose it",
                format="jpeg",
                height=_PANEL_HEIGHT,
                interactive=False,
                buttons=[],
                elem_id="found",
            )
            viewer = gr.Plot(label="Drag to turn", elem_id="viewer")
        with gr.Row(equal_height=True):
            kind = gr.Radio(list(_FORMATS), value="Mesh", label="Result")
            form = gr.Radio(_FORMATS["Mesh"], value=_FORMATS["Mesh"][0], label="Format", scale=2)
            size = gr.Textbox(label="Size", placeholder="45cm, or height:0.9m", max_length=40)
            download = gr.Button("Download", variant="primary")
        file = gr.File(visible="hidden", interactive=False)

        def shown(visit: Visit | None, picture: np.ndarray | None, note: str, kind: str) -> tuple:
            return visit, picture, _note(note), _figure(visit, kind)

        def on_upload(path: str, kind: str) -> tuple:
            # The drop zone is emptied, so that it takes the next photograph.
            return None, *shown(*look_at(predictor, Path(path)), kind)

        def on_click(visit: Visit | None, kind: str, click: gr.SelectData) -> tuple:
            if visit is None:
                return shown(None, None, "Drop the photograph again.", kind)
            x, y = (int((place + 0.5) * visit.scale) for place in click.index)
            return shown(*look_at(predictor, visit.upload, (x, y)), kind)

        def on_kind(visit: Visit | None, kind: str) -> tuple:
            return _figure(visit, kind), gr.Radio(_FORMATS[kind], value=_FORMATS[kind][0])

        # One event runs at a time, which bounds the memory that large photographs take.
        one_at_a_time: dict = {"concurrency_id": "all", "api_visibility": "undocumented"}
        outputs = [visit, found, notes, viewer]
        upload.upload(on_upload, [upload, kind], [upload, *outputs], **one_at_a_time)
        found.select(on_click, [visit, kind], outputs, **one_at_a_time)
        kind.change(on_kind, [visit, kind], [viewer, form], **one_at_a_time)
        made = download.click(_on_download, [visit, kind, form, size], file, **one_at_a_time)
        made.success(None, file, js=_SAVE_FILE)
    return page.queue(max_size=_MOST_WAITING, api_open=False)


def look_at(
    predictor: "Predictor", upload: Path, point: Point | None = None
) -> tuple[Visit | None, np.ndarray | None, str]:
    """Reconstructs the photograph's main object, or the one at a point.

    Returns:
        The visit, the RGB picture (h, w, 3) to show, and any warning or error.
    """
    if not upload.exists():
        return None, None, "The photograph has expired. Drop it again."
    try:
        photograph = read_picture(upload)
    except UserError:
        return None, None, f"{upload.name} is damaged, is too large, or is not a picture."
    # Gradio never enlarges a picture, and a small one is hard to click.
    visit = Visit(upload, max(photograph.shape[:2]) / _SHOWN_SIDE)
    width, height = (max(round(side / visit.scale), 1) for side in photograph.shape[1::-1])
    shown = Image.fromarray(photograph).resize((width, height), reducing_gap=2)
    try:
        cutout = find_object(photograph, point=point)
    except UserError as error:
        cause = _sentence(str(error).removeprefix("a picture: "))
        return visit, _highlighted(shown, None, 1), f"{cause} Click the object to try again."
    result = predictor.reconstruct([cutout])
    notes = "\n".join(map(_sentence, [*cutout.warnings, *doubts(predictor.confidence(result))]))
    return visit._replace(result=result), _highlighted(shown, cutout, visit.scale), notes


def _sentence(message: str) -> str:
    """Returns a message as a sentence, without its clauses about the command's flags."""
    first, *rest = message.rstrip(".").split("; ")
    text = "; ".join([first, *(clause for clause in rest if "--" not in clause)])
    return f"{text[:1].upper()}{text[1:]}."


def _highlighted(picture: Image.Image, cutout: Cutout | None, scale: float) -> np.ndarray:
    """Fades all but the object in an RGBA picture `scale` times smaller than the photograph."""
    canvas = Image.new("RGB", picture.size, "white")
    canvas.paste(picture, mask=picture)
    if cutout is not None:
        canvas = Image.blend(Image.new("RGB", canvas.size, _VEIL), canvas, _BACKGROUND_LIGHT)
        left, top, right, bottom = (round(side / scale) for side in cutout.box)
        piece = Image.fromarray(cutout.picture).resize((max(right - left, 1), max(bottom - top, 1)))
        canvas.paste(piece, (left, top), piece)
    return np.asarray(canvas)


def _note(text: str) -> gr.Textbox:
    return gr.Textbox(text, visible=bool(text))


def _figure(visit: Visit | None, kind: str) -> PlotData | None:
    if visit is None or visit.result is None:
        return None
    traces, layout = turnable(visit.result, mesh=kind == "Mesh")
    layout |= {"height": _PANEL_HEIGHT, "paper_bgcolor": "#b4bdc8"}
    return PlotData(type="plotly", plot=json.dumps({"data": traces, "layout": layout}))


def _on_download(visit: Visit | None, kind: str, form: str, size: str | None) -> Iterator[str]:
    """Yields the file's path, which lasts until Gradio has copied the file."""
    if visit is None or visit.result is None:
        raise gr.Error("Drop a photograph first.", print_exception=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{visit.upload.stem.lstrip('.')[:50] or 'object'}.{form}")
        try:
            visit.result.save(path, kind == "Mesh", (size or "").strip() or None)
        except UserError as error:
            raise gr.Error(html.escape(_sentence(str(error))), print_exception=False) from error
        yield str(path)
