import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageDraw, ImageFilter, ImageOps
from support import cut_in_half
from support.scenes import BOX, SIZE, chair, clutter, on, overlap
from support.segmentation import forbid_sam

from ssl_net.errors import UserError
from ssl_net.preprocessing.photographs import find_object


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    """All that is tested here works without the segmentation model."""
    forbid_sam(monkeypatch)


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
    cutout = find_object(np.asarray(Image.open(file)))
    assert overlap(cutout) > 0.9
    assert cutout.warnings == ()


def test_a_soft_shadow_and_a_caption_are_not_the_object():
    floor = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(floor).ellipse((120, 270, 380, 325), "#b4b4b4")
    floor = floor.filter(ImageFilter.GaussianBlur(16))
    ImageDraw.Draw(floor).text((20, 20), "Fig. 1", "black")
    cutout = find_object(np.asarray(on(floor)))
    assert overlap(cutout) > 0.93
    assert "by colour alone" in cutout.warnings[0]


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
        ImageOps.invert,
        lambda mask: ImageOps.colorize(mask, "#909090", "#800000").quantize(2),
        lambda mask: Image.fromarray(np.asarray(mask).astype(np.uint16) // 255),
    ],
)
def test_masks_as_people_save_them(draw):
    draw(chair().getchannel("A")).save("mask.png")
    assert overlap(find_object(np.asarray(on(clutter())), "mask.png")) > 0.99


@pytest.mark.parametrize("transparent", [False, True])
def test_hints_choose_among_objects_and_else_the_largest_is_taken(transparent):
    picture = np.asarray(two_things(chair() if transparent else on("white")))
    unasked = find_object(picture)
    assert unasked.box == BOX and "2 separate things" in unasked.warnings[0]
    assert find_object(picture, box=np.add(BOX, [-12, -12, 12, 12]))[1:] == (BOX, ())
    assert find_object(picture, point=(400, 160))[1:] == ((370, 120, 461, 211), ())


@pytest.mark.parametrize("seed", range(8))
def test_a_speck_or_a_caption_far_from_a_cut_out_is_dropped(seed):
    rng = np.random.default_rng(seed)
    scale = rng.integers(1, 4)
    picture = chair().resize(np.multiply(SIZE, scale).tolist(), Image.Resampling.NEAREST)
    place = (scale * rng.integers((370, 0), (440, 340))).tolist()
    if seed % 2:
        picture.putpixel(place, (0, 0, 0, 255))
    else:
        ImageDraw.Draw(picture).text(place, "No. 7", "black")
    assert find_object(np.asarray(picture))[1:] == (tuple(np.multiply(BOX, scale)), ())


def test_a_cut_out_keeps_its_soft_edge():
    picture = chair().resize((137, 103))
    cutout = find_object(np.asarray(picture))
    assert_array_equal(cutout.picture, picture.crop(cutout.box))


def test_a_translucent_rod_holds_a_cut_out_together():
    picture = two_things(chair())
    ImageDraw.Draw(picture).line((310, 190, 375, 185), (0, 0, 0, 60))
    assert find_object(np.asarray(picture))[1:] == ((150, 60, 461, 300), ())


def test_a_mask_that_something_in_front_splits_keeps_its_parts():
    mask = np.asarray(chair())[..., 3] > 0
    mask[215:270] = False
    mask[5, 5] = True
    assert find_object(np.asarray(on(clutter())), mask).box == BOX


def test_a_round_crop_is_looked_into_and_a_ball_is_not():
    y, x = np.mgrid[-180:180, -240:240]
    alpha = 255 * (np.hypot(x, y) < 178).astype(np.uint8)
    assert overlap(find_object(np.dstack([on("#d0d8e0"), alpha]))) > 0.99
    shaded = on(np.dstack([150 - 0.4 * y] * 3))
    assert find_object(np.dstack([shaded, alpha])).picture.shape == (355, 355, 4)


def test_a_reflection_is_left_out_and_pale_legs_are_not():
    picture = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(picture).polygon([(200, 40), (300, 180), (120, 180)], "#203080")
    legged, pixels = picture.copy(), np.array(picture, float)
    pixels[181:] -= (255 - pixels[180:1:-1]) * np.linspace(0.4, -0.2, 179).clip(0)[:, None, None]
    assert find_object(pixels.astype(np.uint8))[1:] == ((120, 40, 301, 181), ())
    ImageDraw.Draw(legged).rectangle((130, 181, 290, 280), "#e0d0b0")
    assert find_object(np.asarray(legged)).box == (120, 40, 301, 281)


@pytest.mark.parametrize(("turns", "side"), [*enumerate(["top", "left", "bottom", "right"])])
def test_an_object_that_is_cut_off_is_named_and_one_that_touches_is_not(turns, side):
    picture = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(picture).ellipse((200, 100, 290, 220), "#8a3b1e")
    assert find_object(np.rot90(np.asarray(picture)[100:], turns)).warnings == ()
    (warning,) = find_object(np.rot90(np.asarray(picture)[140:], turns)).warnings
    assert f"cuts off the object at the {side};" in warning


def test_a_colour_profile_is_applied_and_a_damaged_one_is_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace(*(name.encode("utf-16-be") for name in ("sRGB", "sBGR")))
    for embedded, colour in ((swapped, [0x1E, 0x3B, 0x8A]), (profile[:200], [0x8A, 0x3B, 0x1E])):
        chair().save("profiled.png", icc_profile=embedded)
        cutout = find_object("profiled.png")
        assert overlap(cutout) == 1
        assert_allclose(cutout.picture[10, 10, :3], colour, atol=2)


def test_a_large_picture_keeps_its_box_and_is_shrunk():
    cutout = find_object(np.asarray(chair().resize((4800, 3600), Image.Resampling.NEAREST)))
    assert_array_equal(cutout.box, np.multiply(BOX, 10))
    assert max(cutout.picture.shape) == 1024


def two_things(picture):
    ImageDraw.Draw(picture).ellipse((370, 120, 460, 210), "red")
    return picture


@pytest.mark.parametrize(
    ("make", "hints", "words"),
    [
        (lambda: on(clutter()), {}, "no segmentation model"),
        (lambda: ImageOps.expand(on(clutter()), 40, "white"), {}, "framed picture"),
        (lambda: ImageOps.expand(on(clutter()).convert("RGBA"), 20), {}, "no segmentation model"),
        (lambda: on(clutter()).convert("RGBA").rotate(3, expand=True), {}, "no segmentation model"),
        (lambda: Image.new("RGB", SIZE, "blue"), {}, "is all there is"),
        (lambda: Image.new("RGB", SIZE, "blue"), {"point": (9, 9)}, "is all there is"),
        (lambda: Image.new("RGB", (1, 1)), {}, "cannot tell"),
        (lambda: Image.new("RGBA", SIZE), {}, "no object"),
        (lambda: chair().resize((12, 9)), {}, "under 12 pixels"),
        (chair, {"point": (481, 10)}, "within the upright picture's 480 x 360"),
        (chair, {"point": (10, 10), "box": BOX}, "must lie in the box"),
        *((chair, {"point": point}, "two numbers") for point in ("12", (1,), (1, np.nan), 7)),
        (chair, {"box": (10, 10, 500, 300)}, "within the upright picture's 480 x 360"),
        (chair, {"box": (1, 2, 3)}, "four numbers"),
        (lambda: on("white"), {"box": (0, 0, 50, 50)}, "no object"),
        (chair, {"mask": np.ones((480, 360), bool)}, "same proportions"),
        (chair, {"mask": np.zeros((360, 480), bool)}, "no object"),
        (chair, {"mask": np.ones((360, 480), bool)}, "white on the object alone"),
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
