import sys

import numpy as np
import pytest

from ssl_net.data.rendering import ray_casters
from ssl_net.data.rendering.lighting import studio
from ssl_net.data.rendering.renderer import Renderer
from ssl_net.data.rendering.shapes import in_project_frame
from ssl_net.data.sources.procedural import generate
from ssl_net.geometry import camera
from ssl_net.geometry.frames import Axes
from ssl_net.geometry.mesh import Textures


def views_of(mesh, size):
    renderer, rng = Renderer(mesh), np.random.default_rng(0)
    cameras = zip(*camera.photo_cameras(6, rng), strict=True)
    return np.int16(
        [renderer.render(r, t, studio(rng), 1.5 * lens, size) for r, t, lens in cameras]
    )


@pytest.mark.parametrize(("textured", "size"), [(False, 137), (True, 171)])
def test_without_embree_the_views_are_the_same(monkeypatch, textured, size):
    pytest.importorskip("embreex")
    mesh = in_project_frame(generate("chair", 0, 0), Axes())
    if textured:
        picture = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
        uvs = np.float32(3 * mesh.vertices[mesh.faces] @ [(1, 0.3), (0.2, 1), (0.7, -0.6)])
        mesh = mesh._replace(textures=Textures([picture], np.zeros(len(uvs), int), uvs))
    expected = views_of(mesh, size)
    monkeypatch.setitem(sys.modules, "embreex", None)
    monkeypatch.setattr(ray_casters, "_MOST_SAMPLES", 20_000)
    differences = np.abs(views_of(mesh, size) - expected)
    assert expected[..., 3].mean() > 10
    assert np.count_nonzero(differences[..., 3]) < 5
    assert (differences.max(axis=-1) > 1).mean() < 0.005
