"""A drawn chair, and backgrounds to find it on."""

import numpy as np
from PIL import Image, ImageDraw

SIZE = (480, 360)
BOX = (150, 60, 310, 300)


def chair():
    """RGBA, with a hole in its back and no symmetry."""
    picture = Image.new("RGBA", SIZE)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((150, 60, 220, 200), "#8a3b1e")
    draw.rectangle((170, 85, 200, 130), (0, 0, 0, 0))
    draw.rectangle((150, 180, 309, 215), "#707070")
    for left in (150, 300):
        draw.rectangle((left, 215, left + 9, 299), "#2b4f7a")
    return picture


def on(background):
    if isinstance(background, np.ndarray):
        background = Image.fromarray(background.clip(0, 255).astype(np.uint8))
    elif isinstance(background, str):
        background = Image.new("RGB", SIZE, background)
    return Image.alpha_composite(background.convert("RGBA"), chair()).convert("RGB")


def clutter(seed=0):
    colours = np.random.default_rng(seed).integers([0, 150, 0], [120, 255, 120], (36, 48, 3))
    return Image.fromarray(colours.astype(np.uint8)).resize(SIZE, Image.Resampling.NEAREST)


def overlap(cutout, true=None):
    found = Image.new("L", SIZE)
    found.paste(Image.fromarray(cutout.picture[..., 3]), cutout.box[:2])
    found, true = np.asarray(found) > 127, np.asarray(true or chair())[..., 3] > 127
    return (found & true).sum() / (found | true).sum()
