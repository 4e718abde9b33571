"""Binary glTF: a scene of placed parts, with its textures inside."""

import functools
from pathlib import Path

import lagrange
import numpy as np
from PIL import Image

from ssl_net.files.meshes.parts import TEXTURE_SIDE, Material, Part
from ssl_net.files.pictures import shrunk


def read(path: Path) -> list[Part]:
    """Every placed copy of every part."""
    scene = lagrange.io.load_scene(path, load_normals=False, load_tangents=False, quiet=True)

    @functools.cache
    def picture(texture: int) -> np.ndarray | None:
        number = scene.textures[texture].image
        if number is None or not scene.images[number].image.width:
            return None
        pixels = np.asarray(scene.images[number].image.data)
        return shrunk(Image.fromarray(pixels[..., :3]), TEXTURE_SIDE)

    materials = []
    for material in scene.materials:
        colour, texture = material.base_color_value[:3].tolist(), material.base_color_texture.index
        read_texture = None if texture is None else functools.partial(picture, texture)
        materials.append(Material(colour, read_texture, tint=colour))
    return [Part(mesh, materials) for mesh in lagrange.scene.scene_to_meshes(scene)]
