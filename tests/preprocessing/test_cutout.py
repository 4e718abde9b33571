import io
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from support import cut_in_half

from ssl_net.errors import UserError
from ssl_net.preprocessing.photographs import find_object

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


def overlap(cutout):
    found = Image.new("L", SIZE)
    found.paste(Image.fromarray(cutout.picture[..., 3]), cutout.box[:2])
    found, true = np.asarray(found) > 127, np.asarray(chair())[..., 3] > 127
    return (found & true).sum() / (found | true).sum()


@pytest.mark.parametrize("seed", range(12))
def test_the_object_is_found_on_any_unevenly_lit_noisy_background(seed):
    rng = np.random.default_rng(seed)
    colour = [(255, 255, 255), (0, 0, 0), (20, 220, 40), (240, 210, 120)][seed % 4]
    y, x = np.mgrid[-1 : 1 : SIZE[1] * 1j, -1 : 1 : SIZE[0] * 1j][..., None]
    light = (
        0.92 + rng.uniform(-0.04, 0.04) * x + rng.uniform(-0.04, 0.04) * y - 0.06 * (x * x + y * y)
    )
    file = io.BytesIO()
    on(colour * light + rng.normal(0, 2, (*SIZE[::-1], 3))).save(file, "jpeg", quality=80)
    assert overlap(find_object(np.asarray(Image.open(file)))) > 0.9


def test_a_soft_shadow_and_a_caption_are_not_the_object():
    floor = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(floor).ellipse((120, 270, 380, 325), "#b4b4b4")
    floor = floor.filter(ImageFilter.GaussianBlur(16))
    ImageDraw.Draw(floor).text((20, 20), "Fig. 1", "black")
    assert overlap(find_object(np.asarray(on(floor)))) > 0.93


def test_a_smooth_grey_object_is_not_a_shadow():
    y, x = np.mgrid[-1.5:1.5:300j, -1.5:1.5:300j]
    is_ball = x * x + y * y < 1
    cutout = find_object(np.where(is_ball, 195 + 55 * y, 255).astype(np.uint8))
    assert (cutout.picture[..., 3] > 0).sum() > 0.95 * is_ball.sum()


def sixteen_bits(picture):
    return Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("alpha.png", chair),
        ("alpha.webp", chair),
        ("palette.gif", chair),
        ("palette.png", lambda: chair().quantize(8)),
        ("grey with alpha.png", lambda: chair().convert("LA")),
        ("grey.jpg", lambda: on("white").convert("L")),
        ("deep.png", lambda: sixteen_bits(on("white"))),
        ("cmyk.jpg", lambda: on("white").convert("CMYK")),
        ("phone.HEIC", lambda: on("white")),
        ("bars.png", lambda: on("white").convert("RGBA").crop((0, 0, 480, 420))),
    ],
)
def test_files_as_people_save_them_give_the_same_object(name, make):
    make().save(name)
    assert overlap(find_object(name)) > 0.93


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
def test_a_picture_is_turned_upright_and_its_mask_is_drawn_so(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    on(clutter()).rotate(90, expand=True).save(f"turned.{suffix}", exif=exif.tobytes())
    cutout = find_object(f"turned.{suffix}", np.asarray(chair())[..., 3])
    assert cutout.box == BOX
    assert_allclose(cutout.picture[10, 10], [0x8A, 0x3B, 0x1E, 255], atol=12)


@pytest.mark.parametrize(
    "draw",
    [
        lambda mask: mask.convert("1"),
        lambda mask: mask.point(lambda level: level // 255),
        lambda mask: ImageOps.colorize(mask, "black", "#800000").quantize(2),
        lambda mask: Image.merge("LA", [Image.new("L", SIZE), mask]),
        lambda mask: mask.resize((960, 720)),
        sixteen_bits,
        lambda mask: Image.fromarray(np.asarray(mask).astype(np.uint16) // 255),
    ],
)
def test_masks_as_people_save_them(draw):
    draw(chair().getchannel("A")).save("mask.png")
    assert overlap(find_object(np.asarray(on(clutter())), "mask.png")) > 0.99


def test_a_box_segments_clutter_and_chooses_among_objects(monkeypatch):
    box = np.add(BOX, [-12, -12, 12, 12])
    assert overlap(find_object(np.asarray(on(clutter())), box=box)) > 0.9
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(UserError, match="pip install opencv"):
        find_object(np.asarray(on(clutter())), box=box)
    assert find_object(np.asarray(two_things()), box=box).box == BOX


def test_a_large_picture_keeps_its_box_and_is_shrunk():
    cutout = find_object(np.asarray(chair().resize((4800, 3600), Image.Resampling.NEAREST)))
    assert_array_equal(cutout.box, np.multiply(BOX, 10))
    assert max(cutout.picture.shape) == 1024


def two_things():
    picture = on("white")
    ImageDraw.Draw(picture).ellipse((370, 120, 460, 210), "red")
    return picture


@pytest.mark.parametrize(
    ("make", "hints", "words"),
    [
        (lambda: on(clutter()), {}, "not plain; give --mask, or --box"),
        (lambda: ImageOps.expand(on(clutter()), 40, "white"), {}, "framed picture"),
        (lambda: ImageOps.expand(on(clutter()).convert("RGBA"), 20), {}, "not plain"),
        (lambda: on(clutter()).convert("RGBA").rotate(3, expand=True), {}, "cannot tell"),
        (lambda: Image.new("RGB", SIZE, "blue"), {}, "is all there is"),
        (lambda: Image.new("RGB", (1, 1)), {}, "cannot tell"),
        (lambda: Image.new("RGBA", SIZE), {}, "no object"),
        (lambda: chair().resize((12, 9)), {}, "under 12 pixels"),
        (two_things, {}, "2 separate things"),
        (chair, {"box": (10, 10, 500, 300)}, "within the upright picture's 480 x 360"),
        (chair, {"box": (1, 2, 3)}, "four numbers"),
        (lambda: on(clutter()), {"box": (0, 0, *SIZE)}, "leave some background"),
        (chair, {"mask": np.ones((480, 360), bool)}, "same proportions"),
        (chair, {"mask": np.zeros((360, 480), bool)}, "no object"),
        (chair, {"mask": np.asarray(chair())[..., 3] == 0}, "white on the object alone"),
        (chair, {"mask": np.roll(chair(), 60, 0)[..., 3] == 0}, "white on the object alone"),
    ],
)
def test_an_unclear_picture_is_refused_by_name(make, hints, words):
    make().save("unclear.png")
    with pytest.raises(UserError, match=r"unclear\.png: ") as caught:
        find_object("unclear.png", **hints)
    assert words in str(caught.value)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
def test_a_file_that_is_cut_off_is_refused(suffix):
    on(clutter()).save(path := Path(f"cut.{suffix}"))
    cut_in_half(path)
    with pytest.raises(UserError, match="cannot read the picture cut"):
        find_object(path)


def test_real_cluttered_photographs_are_refused(shared_data):
    paths = [*shared_data.glob("photos/**/img/*/*"), *shared_data.glob("formats/images/exif/*.jpg")]
    assert len(paths) == 6
    for path in [*paths, shared_data / "photos/chair/0044_rgb.png"]:
        with pytest.raises(UserError, match="cannot tell what the object is"):
            find_object(path)
