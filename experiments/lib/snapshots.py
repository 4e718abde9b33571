"""Renders a small thing as a snapshot shows it: printed on, blurred, and roughly cut out."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ssl_net.data.rendering import lighting
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.store import Views
from ssl_net.files.pictures import encode_png
from ssl_net.geometry import camera
from ssl_net.geometry.mesh import Mesh, Textures, area_vectors

# A thing on a table is seen from higher up than furniture, and from farther off for its size.
_ELEVATIONS, _DISTANCE_RATIOS = (-5, 68), (0.7, 5.0)
_WORN_SHARE = 0.6
_PATTERN_SIDE = 64


def snapshots(mesh: Mesh, count: int, rng: np.random.Generator) -> Views:
    """Renders views of a mesh in the project's frame."""
    azimuths = np.radians(rng.uniform(0, 360, count))
    elevations = np.radians(np.interp(rng.beta(1.5, 1.5, count), (0, 1), _ELEVATIONS))
    nearest, farthest = np.log(_DISTANCE_RATIOS)
    ratios = np.exp(rng.uniform(nearest, farthest, count))
    poses = camera.rotations_at(azimuths, elevations), camera.translations_at(ratios)
    focal_lengths = camera.FOCAL_LENGTH * ratios / rng.uniform(0.72, 0.9, count)
    renderer, pngs = Renderer(mesh), []
    for rotation, translation, focal_length in zip(*poses, focal_lengths, strict=True):
        view = renderer.render(rotation, translation, lighting.anywhere(rng), focal_length)
        view = lighting.mottled(view, rng)
        pngs.append(encode_png(worn(view, rng) if rng.random() < _WORN_SHARE else view))
    return Views(pngs, *poses, focal_lengths)


def patterned(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Returns the mesh with patches, stripes and letters on it, whose edges are not the shape's."""
    pattern = Image.new("RGB", (_PATTERN_SIDE,) * 2, "white")
    draw = ImageDraw.Draw(pattern)
    for _ in range(rng.integers(2, 14)):
        corner = rng.integers(-8, _PATTERN_SIDE, 2)
        box = [*corner, *(corner + np.exp(rng.uniform(0.5, 4.2, 2)).astype(int))]
        colour = tuple(rng.integers(256, size=3).tolist())
        if (kind := rng.integers(3)) == 2:
            letters = "".join(map(chr, rng.integers(ord("A"), ord("Z"), 8)))
            draw.text((box[0], box[1]), letters, colour)
        else:
            (draw.rectangle, draw.ellipse)[kind](box, colour)
    # Each face takes the pattern from the side that it faces most.
    planes = np.array([(2, 1), (0, 2), (0, 1)])[np.abs(area_vectors(mesh)).argmax(axis=1)]
    flat = np.take_along_axis(mesh.vertices[mesh.faces], planes[:, None], axis=2)
    uvs = flat * np.exp(rng.uniform(0, 1)) + rng.random(2)
    textures = Textures([np.asarray(pattern)], np.zeros(len(uvs), int), uvs)
    return mesh._replace(colours=mesh.colours ** rng.uniform(0, 1), textures=textures)


def worn(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Returns a uint8 RGBA view (H, H, 4) as a plain camera and a rough mask would leave it."""
    picture, size = Image.fromarray(view), view.shape[1::-1]
    scene = Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize(size)
    scene = Image.blend(scene, scene.convert("L").convert("RGB"), rng.uniform(0.3, 1))
    scene.paste(picture, mask=picture)
    # A tone curve, and a shine on the brightest faces.
    levels = np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.6, 0.4))
    levels += rng.uniform(0, 2) * np.maximum(levels - rng.uniform(0.5, 1), 0)
    scene = scene.point(np.tile(np.minimum(255 * levels, 255).astype(int), 3).tolist())

    side = round(size[0] * rng.uniform(0.45, 1))
    small = np.asarray(scene.resize((side, side), Image.Resampling.BILINEAR))
    grain = rng.uniform(0, 6) * rng.standard_normal((side, side, 1), np.float32)
    jpeg = io.BytesIO()
    noisy = Image.fromarray(np.clip(small + grain, 0, 255).astype(np.uint8))
    noisy.save(jpeg, "JPEG", quality=int(rng.integers(50, 96)))
    rgb = np.asarray(Image.open(jpeg).resize(size, Image.Resampling.BILINEAR))

    alpha = _rough(picture.getchannel("A"), rng)
    # A mask that has lost most of a thin object shows another shape.
    alpha = alpha if alpha.sum() > 0.8 * view[..., 3].sum() else view[..., 3]
    return np.dstack([rgb * (alpha[..., None] > 0), alpha])


def _rough(alpha: Image.Image, rng: np.random.Generator) -> np.ndarray:
    """Returns the mask (H, H), with its outline smoothed and moved by a pixel or two."""
    error = rng.uniform(0, 1.2)
    moved = alpha.rotate(0, translate=tuple(rng.normal(0, error, 2)))
    soft = np.asarray(moved.filter(ImageFilter.GaussianBlur(0.5 + error))) / np.float32(255)
    wobble = Image.fromarray(rng.normal(0.45, 0.1, (6, 6)).astype(np.float32)).resize(alpha.size)
    beyond = soft - np.clip(np.asarray(wobble), 0.2, 0.75)
    return np.clip(255 * (0.5 + 3 * beyond), 0, 255).astype(np.uint8)
