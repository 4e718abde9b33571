"""Finding the object with the published weights."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from support import SUPPORT
from support.scenes import SIZE, clutter, overlap
from support.segmentation import require_sam

from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.rendering.shapes import in_project_frame
from ssl_net.data.sources.procedural import generate
from ssl_net.geometry.camera import rotations_at
from ssl_net.geometry.frames import Axes
from ssl_net.preprocessing.photographs import find_object
from ssl_net.segmentation import network


@pytest.fixture(autouse=True, scope="module")
def _sam():
    require_sam()


def ball():
    picture = Image.new("RGBA", SIZE)
    ImageDraw.Draw(picture).ellipse((390, 30, 450, 90), "#d02080")
    return picture


def chair():
    renderer = Renderer(in_project_frame(generate("chair", 0, 0), Axes()))
    pose = rotations_at(*np.radians([35, 25])), np.array([0, 0, 1.5])
    view = renderer.render(*pose, studio(np.random.default_rng(0)), 450, 360)
    return Image.fromarray(view).crop((-40, 0, 440, 360))


def scene():
    background = Image.alpha_composite(clutter().convert("RGBA"), ball())
    return np.asarray(Image.alpha_composite(background, chair()))


def test_the_network_gives_the_answers_of_the_published_implementation():
    # These come from benchmarks/finding_peer.py, which leaves out each prompt's first mask.
    ious = [[0.2421, 0.9741, 0.9916], [0.0009, 0.0, 0.0016]]
    logits = [[3.624, 4.641, 12.943], [-1.06, -1.588, 3.139]]
    y, x = np.mgrid[: network.SIDE, : network.SIDE]
    pixels = np.dstack([x // 3, y // 3, 200 * (np.hypot(x - 300, y - 380) < 150)]).astype(np.uint8)
    masks = network.embed(Image.fromarray(pixels)).masks([(0.4, 0.6), (0.1, 0.2, 0.6, 0.9)])
    assert_allclose(masks.predicted_iou.reshape(2, 4)[:, 1:], ious, atol=1e-3)
    assert_allclose(masks.logits.reshape(2, 4, 168, 168)[:, 1:, 90, 40], logits, atol=1e-2)


def test_the_subject_is_found_and_hints_pick_others_from_the_same_embedding():
    unasked = find_object(scene())
    assert overlap(unasked, chair()) > 0.85 and unasked.warnings == ()
    encoded = network._encode.cache_info().misses
    assert overlap(find_object(scene(), point=(420, 60)), ball()) > 0.9
    assert overlap(find_object(scene(), box=(380, 20, 460, 100)), ball()) > 0.9
    assert overlap(find_object(scene(), box=chair().getbbox()), chair()) > 0.85
    assert network._encode.cache_info().misses == encoded


def test_a_picture_of_nothing_is_doubted():
    noise = np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)
    assert "outline is uncertain" in find_object(noise).warnings[0]


def test_threads_get_the_answers_that_they_would_get_alone():
    def find(point):
        return find_object(scene(), point=point).picture

    points = [(420, 60), (200, 190), (160, 100), (415, 50)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(find, points))
    network._encode.cache_clear()
    for point, picture in zip(points, together, strict=True):
        assert_array_equal(find(point), picture)


def test_a_large_photograph_with_a_margin_gets_its_box_and_a_fine_mask():
    large = Image.fromarray(scene()).resize((3840, 2880), Image.Resampling.NEAREST)
    cutout = find_object(np.asarray(large.crop((-160, 0, 3840, 3000))), point=(3520, 480))
    assert_allclose(cutout.box, np.multiply((410, 30, 471, 91), 8), atol=12)
    assert cutout.picture.shape[0] > 450


def test_a_prepared_model_needs_no_tensorflow_and_no_download():
    find_object(scene())
    Image.fromarray(scene()).save("scene.png")
    program = (
        "import sys; from ssl_net.preprocessing.photographs import find_object; "
        "find_object('scene.png'); assert not {'tensorflow', 'huggingface_hub'} & {*sys.modules}"
    )
    settings = {**os.environ, "PYTHONPATH": str(SUPPORT.parents[1])}
    subprocess.run([sys.executable, "-c", program], env=settings, check=True)


def test_the_saliency_lies_on_the_subject_wherever_that_stands():
    for picture, flip in ((scene()[:, 100:], np.asarray), (scene()[:, :99:-1], np.fliplr)):
        saliency = flip(network.embed(Image.fromarray(picture).convert("RGB")).saliency)
        shares = np.asarray(chair().crop((100, 0, *SIZE)).getchannel("A").resize((16, 16))) / 255
        assert saliency[shares > 0.7].mean() > 0.6
        assert saliency[shares == 0].mean() < 0.15


def test_a_narrow_gap_stays_open_on_a_plain_background_with_a_watermark():
    picture = Image.new("RGB", (600, 600), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((20, 420), "SAMPLE PHOTO", "#e0e0e0", font_size=70)
    draw.ellipse((180, 140, 420, 440), "#903020")
    draw.rectangle((240, 288, 360, 291), "white")
    cutout = find_object(np.asarray(picture))
    assert_allclose(cutout.box, (180, 140, 421, 441), atol=4)
    assert cutout.picture[290 - cutout.box[1], 300 - cutout.box[0], 3] == 0
