"""Reads Pix3D's photographs as test data, by 3D-LMNet's protocol."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssl_net.data.rendering.shapes import in_project_frame, sample_twice
from ssl_net.data.sources.source import Draft, Recipe, Source
from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import PIX3D, Views
from ssl_net.errors import UserError
from ssl_net.files.folders import describe_contents, walk
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png, picture_size, read_picture
from ssl_net.files.text import read_json
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes
from ssl_net.preprocessing.framing import framed_view
from ssl_net.preprocessing.masking import Box, masked, resized_mask

_AXES = Axes("+y", "-z")
_FLAGS = ("truncated", "occluded", "slightly_occluded")
# Pix3D's camera has x to the left and y up.
_TO_OUR_CAMERA = np.diag([-1.0, -1.0, 1.0])


class _Record(NamedTuple):
    category: str
    is_clear: bool
    mesh: Path
    picture: Path
    mask: Path
    size: tuple[int, int]
    box: Box
    rotation: np.ndarray


def pix3d_source(
    folder: Path, categories: Sequence[str], seed: int, size: int = camera.INPUT_SIZE
) -> Source:
    """Returns a model for each mesh, with those photographs that show the whole object."""
    index = next(
        (at / "pix3d.json" for at, _, files in walk(folder) if "pix3d.json" in files), None
    )
    if index is None:
        raise UserError(f"looked in {folder} for pix3d.json, and found {describe_contents(folder)}")
    records = _read_records(index)
    present = sorted({record.category for record in records})
    categories = [name.strip().lower() for name in categories]
    wanted = [record for record in records if record.category in categories]
    clear = [record for record in wanted if record.is_clear]
    if absent := [name for name in categories if name not in present]:
        raise UserError(
            f"{index} has no {', '.join(absent)}; give --categories from {', '.join(present)}"
        )
    if not clear:
        raise UserError(f"all {len(wanted)} of these photographs are truncated or occluded")

    models: dict[Name, list[_Record]] = {}
    for record in clear:
        # From model/<category>/<id>/model.obj. Some folders hold several meshes.
        model_id = record.mesh.parent.name + record.mesh.stem.removeprefix("model")
        models.setdefault((record.category, model_id), []).append(record)
    recipes = [
        Recipe(name, functools.partial(_read, name, models[name], seed, size))
        for name in sorted(models)
    ]
    found = f"{len(clear)} of {len(wanted)} photographs that are neither truncated nor occluded"
    return Source(PIX3D, recipes, Splits(dict.fromkeys(models, "test")), found)


def _read_records(index: Path) -> list[_Record]:
    content = read_json(index)
    if not isinstance(content, list):
        raise UserError(f"{index} is not a list of Pix3D's records")
    records = []
    for number, fields in enumerate(content, 1):
        try:
            records.append(_parse(index.parent, fields))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UserError(
                f"{index}: record {number} is not as Pix3D publishes it ({error!r}); copy it again"
            ) from error
    return records


def _parse(root: Path, fields: dict) -> _Record:
    if any(fields[flag] not in (True, False) for flag in _FLAGS):
        raise ValueError("a flag is not true or false")
    width, height = map(int, fields["img_size"])
    left, top, right, bottom = (round(float(side)) for side in fields["bbox"])
    return _Record(
        category=fields["category"].strip().lower(),
        is_clear=not any(fields[flag] for flag in _FLAGS),
        mesh=root / fields["model"],
        picture=root / fields["img"],
        mask=root / fields["mask"],
        size=(width, height),
        box=(max(left, 0), max(top, 0), min(right, width), min(bottom, height)),
        rotation=_TO_OUR_CAMERA @ np.array(fields["rot_mat"], float) @ _AXES.rotation.T,
    )


def _read(name: Name, photographs: Sequence[_Record], seed: int, size: int) -> Draft:
    mesh = in_project_frame(read_mesh(photographs[0].mesh, textured=False), _AXES)
    pngs, rotations, remarks = [], [], []
    for photograph in photographs:
        try:
            pngs.append(encode_png(_view(photograph, size)))
            rotations.append(photograph.rotation)
        except UserError as error:
            remarks.append(f"one photograph is left out: {error}")
    if not pngs:
        raise UserError("; ".join(remarks))
    # The crop has no camera of ours. R is only for drawing, and t is a usual one.
    translations = camera.translations_at(np.full(len(pngs), 0.95))
    lenses = np.full(len(pngs), camera.Viewport(size).focal_length)
    views = Views(pngs, np.array(rotations), translations, lenses)
    return Draft(views, *sample_twice(mesh, name, seed), remarks=remarks)


def _view(record: _Record, size: int) -> np.ndarray:
    """Returns the view to store: the object masked, cropped to the record's box and centred."""
    path, mask_path, (width, height) = record.picture, record.mask, record.size
    left, top, right, bottom = record.box
    # The EXIF data is faulty at times, so it counts only where the record's size calls for a turn.
    picture = read_picture(path, upright=picture_size(path) != (width, height))
    if picture.shape[:2] != (height, width):
        raise UserError(f"{path} is not {width} x {height} pixels, as its record says")
    drawn = read_picture(mask_path, upright=False)
    if abs(drawn.shape[1] * height / (drawn.shape[0] * width) - 1) > 0.05:
        raise UserError(f"{mask_path} has other proportions than its photograph")
    mask = resized_mask(drawn[..., 0] > drawn[..., 0].max() / 2, width, height)
    if not mask[top:bottom, left:right].any():
        raise UserError(f"{mask_path} is empty inside the record's box")
    return framed_view(masked(picture, mask)[top:bottom, left:right], size, centred=True)
