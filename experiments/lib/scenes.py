"""Composes cluttered scenes whose subject is known, for tuning how the subject is chosen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from ssl_net.data.rendering import lighting
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.files.meshes import read_mesh
from ssl_net.files.pictures import read_picture
from ssl_net.geometry import camera

_SIZES = ((640, 480), (640, 427), (480, 640), (560, 560))
_RENDERED_SIDE = 640


def compose(
    things: Sequence[Path], backgrounds: Sequence[Path], rng: np.random.Generator
) -> tuple[Image.Image, Image.Image]:
    """Returns a scene and its labels: 255 on the subject, and from 1 up on the lesser things.

    Args:
        things: Meshes in the project's frame, and PNG pictures that are cut out.
        backgrounds: Photographs with no subject of their own.
        rng: It decides all else.
    """
    size = _SIZES[rng.integers(len(_SIZES))]
    background = Image.fromarray(read_picture(backgrounds[int(rng.integers(len(backgrounds)))]))
    scene = ImageOps.fit(background.convert("RGB"), size, centering=(rng.random(), rng.random()))
    labels = Image.new("L", size)
    extent = rng.uniform(0.35, 0.95)
    for label in [*range(1, rng.integers(2, 8)), 255]:
        thing = _thing(things[int(rng.integers(len(things)))], rng)
        if label == 255:
            share, middle = extent, 0.5 + rng.normal(0, 0.04 + 0.12 * (1 - extent), 2)
        else:
            turn = rng.uniform(0, 2 * np.pi)
            share = extent * rng.uniform(0.25, 0.8)
            middle = 0.5 + rng.uniform(0.28, 0.55) * np.array([np.cos(turn), np.sin(turn)])
        thing = ImageOps.contain(thing, (int(share * size[0]), int(share * size[1])))
        left, top = (middle * size - np.divide(thing.size, 2)).astype(int).tolist()
        shadow = Image.new("L", size)
        shadow.paste(110, (left + int(rng.integers(-12, 12)), top + 8), thing)
        scene.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(7)))
        scene.paste(thing, (left, top), thing)
        labels.paste(label, (left, top), thing.getchannel("A").point(lambda a: 255 * (a > 127)))
    return scene.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9))), labels


def _thing(path: Path, rng: np.random.Generator) -> Image.Image:
    if path.suffix == ".png":
        view = read_picture(path)
    else:
        rotation = camera.rotations_at(*np.radians(rng.uniform((0, 5), (360, 45))))
        view = Renderer(read_mesh(path)).render(
            rotation, np.array([0, 0, 1.6]), lighting.anywhere(rng), 900, _RENDERED_SIDE
        )
        view = lighting.mottled(view, rng)
    picture = Image.fromarray(view)
    return picture.crop(picture.getbbox())
