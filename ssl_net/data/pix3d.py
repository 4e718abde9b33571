"""Pix3D's photographs as test data, by 3D-LMNet's protocol."""

import functools
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ssl_net.data.shapes import in_project_frame, sample_twice
from ssl_net.data.sources import Draft, Recipe, Source
from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import PIX3D, Views
from ssl_net.errors import UserError
from ssl_net.files.folders import describe_contents, walk
from ssl_net.files.masking import framed, masked, resized_mask
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import encode_png, picture_size, read_picture
from ssl_net.files.text import read_json
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes

LONGER_SIDE = 93
_AXES = Axes("+y", "-z")
_FLAGS = ("truncated", "occluded", "slightly_occluded")
# Pix3D's camera has x to the left and y up.
_TO_OUR_CAMERA = np.diag([-1.0, -1.0, 1.0])


class _Photograph(NamedTuple):
    picture: Path
    mask: Path
    size: tuple[int, ...]
    box: tuple[int, ...]
    rotation: np.ndarray


def pix3d_source(folder: Path, categories: Sequence[str], seed: int) -> Source:
    """A model for each mesh, with its photographs that are neither truncated nor occluded."""
    index = next(
        (at / "pix3d.json" for at, _, files in walk(folder) if "pix3d.json" in files), None
    )
    if index is None:
        raise UserError(f"looked in {folder} for pix3d.json, and found {describe_contents(folder)}")
    try:
        records = read_json(index)
        present = sorted({record["category"] for record in records})
        wanted = [record for record in records if record["category"] in categories]
        clear = [record for record in wanted if not any(_is_set(record[flag]) for flag in _FLAGS)]
        models: dict[tuple[str, str], list[_Photograph]] = {}
        for record in clear:
            photograph = _photograph(index.parent, record)
            models.setdefault((record["category"], record["model"]), []).append(photograph)
        named = {(category, _id_of(mesh)): mesh for category, mesh in models}
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{index} is not a list of Pix3D's records ({error!r})") from error
    if absent := [name for name in categories if name not in present]:
        raise UserError(
            f"{index} has no {', '.join(absent)}; give --categories from {', '.join(present)}"
        )
    if not clear:
        raise UserError(f"all {len(wanted)} of these photographs are truncated or occluded")

    recipes = [
        Recipe(
            name, functools.partial(_read, name, index.parent / mesh, models[name[0], mesh], seed)
        )
        for name, mesh in sorted(named.items())
    ]
    found = f"{len(clear)} of {len(wanted)} photographs that are neither truncated nor occluded"
    return Source(PIX3D, recipes, Splits(dict.fromkeys(named, "test")), found)


def _is_set(flag: object) -> bool:
    if flag not in (True, False):
        raise ValueError(f"a flag is {flag!r}, not true or false")
    return bool(flag)


def _id_of(mesh: str) -> str:
    """From `model/<category>/<id>/model.obj`. Some folders hold several meshes."""
    path = PurePosixPath(mesh)
    return path.parent.name + path.stem.removeprefix("model")


def _photograph(root: Path, record: dict) -> _Photograph:
    width, height = map(int, record["img_size"])
    left, top, right, bottom = map(round, record["bbox"])
    rotation = _TO_OUR_CAMERA @ np.reshape(record["rot_mat"], (3, 3)) @ _AXES.rotation.T
    box = (max(left, 0), max(top, 0), min(right, width), min(bottom, height))
    return _Photograph(root / record["img"], root / record["mask"], (width, height), box, rotation)


def _read(name: Name, mesh_path: Path, photographs: Sequence[_Photograph], seed: int) -> Draft:
    mesh = in_project_frame(read_mesh(mesh_path, textured=False), _AXES)
    pngs, rotations, remarks = [], [], []
    for photograph in photographs:
        try:
            pngs.append(encode_png(_view(photograph)))
            rotations.append(photograph.rotation)
        except UserError as error:
            remarks.append(f"one photograph is left out: {error}")
    if not pngs:
        raise UserError("; ".join(remarks))
    # The crop has no camera of ours. R is only for drawing, and t is a usual one.
    translations = camera.translations_at(np.full(len(pngs), 0.95))
    views = Views(pngs, np.array(rotations), translations, np.full(len(pngs), camera.FOCAL_LENGTH))
    return Draft(views, *sample_twice(mesh, name, seed), remarks=remarks)


def _view(photograph: _Photograph) -> np.ndarray:
    """(137, 137, 4), with the protocol's 128 x 128 picture where the networks look."""
    path, mask_path, (width, height), (left, top, right, bottom), _ = photograph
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

    view = np.zeros((camera.VIEW_SIZE, camera.VIEW_SIZE, 4), np.uint8)
    view[camera.INPUT_WINDOW, camera.INPUT_WINDOW] = framed(
        masked(picture, mask), (left, top, right, bottom), LONGER_SIDE, camera.INPUT_SIZE
    )
    return view
