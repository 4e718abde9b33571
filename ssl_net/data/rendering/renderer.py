"""Draws a mesh by casting rays, so no GPU or display is needed."""

import functools
from collections.abc import Callable

import numpy as np

from ssl_net.data.rendering.lighting import Lighting
from ssl_net.data.rendering.ray_casters import Cast, caster_for
from ssl_net.geometry import camera
from ssl_net.geometry.mesh import Mesh, Textures, area_vectors

# Light that does not depend on the colour, so that black objects show against black.
_SHEEN = 0.12
# The bits of a packed RGBA pixel that count. A step of under 8 in 255 needs no smoothing.
_VISIBLE_BITS = 0xF8F8F8F8


class Renderer:
    """Makes shaded, anti-aliased views of one mesh, which must be in the project's frame."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        triangles = mesh.vertices[mesh.faces]
        normals = area_vectors(mesh)
        self._normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        self._offsets = np.einsum("fk,fk->f", self._normals, triangles[:, 0])
        self._caster = caster_for(triangles, with_places=bool(mesh.textures))
        self._atlas = _Atlas(mesh.textures) if mesh.textures else None

    def render(
        self,
        rotation: np.ndarray,
        translation: np.ndarray,
        lighting: Lighting,
        focal_length: float = camera.FOCAL_LENGTH,
        view_size: int = camera.VIEW_SIZE,
    ) -> np.ndarray:
        """Renders one view from the camera R (3, 3), t (3,).

        Returns:
            uint8 RGBA (view_size, view_size, 4) with straight alpha.
        """
        view = np.zeros((view_size, view_size, 4), np.uint8)
        # Rays outside the mesh's outline would hit nothing.
        outline = camera.project(
            self._mesh.vertices, rotation, translation, focal_length, view_size
        ).T
        left, top = np.clip(np.floor(outline.min(axis=1)), 0, view_size - 1).astype(int)
        right, bottom = np.clip(outline.max(axis=1) + 1, 1, view_size).astype(int)

        eye = -translation @ rotation
        light = self._light(eye, rotation, lighting)
        # A miss has index -1, which reads the transparent last row.
        palette = np.zeros((len(light) + 1, 4), np.float32)
        palette[:-1, :3] = _shaded(self._mesh.colours, light)
        palette[:-1, 3] = 1
        cast = self._caster.view(rotation, translation, focal_length, view_size)
        trace = functools.partial(self._trace, cast, light, palette)
        columns, rows = np.arange(left, right), np.arange(top, bottom)
        rays = _ray_directions(
            columns - view_size / 2, rows - view_size / 2, rotation, focal_length
        )
        view[top:bottom, left:right] = _sample_pixels(trace, rays)
        return view

    def _trace(
        self, cast: Cast, light: np.ndarray, palette: np.ndarray, rays: np.ndarray
    ) -> np.ndarray:
        """Returns the RGBA (n, 4), from 0 to 1, that rays (n, 3) from the eye meet."""
        hits = cast(rays)
        samples = palette.take(hits.faces, axis=0)
        if self._atlas is None or hits.places is None:
            return samples
        textured = np.flatnonzero(self._atlas.covers(hits.faces))
        faces, (u, v) = hits.faces.take(textured), hits.places.take(textured, axis=1)
        colours = self._atlas.colours(faces, u, v) * self._mesh.colours.take(faces, axis=0)
        samples[textured, :3] = _shaded(colours, light.take(faces, axis=0))
        return samples

    def _light(self, eye: np.ndarray, rotation: np.ndarray, lighting: Lighting) -> np.ndarray:
        """Returns the light (F, 1) on each face's visible side, however the mesh is wound."""
        side = np.sign(self._normals @ eye - self._offsets)
        key = lighting.direction @ rotation
        to_key = np.maximum(side * (self._normals @ key) / np.linalg.norm(key), 0)
        to_eye = np.abs(self._normals @ rotation[2])
        return (lighting.ambient + lighting.key * to_key + lighting.head * to_eye)[:, None]


class _Atlas:
    """Holds all of a mesh's textures in one array, so that one look-up serves every ray."""

    def __init__(self, textures: Textures) -> None:
        pictures, of_faces, uvs = textures
        self._texels = np.concatenate([picture[::-1].reshape(-1, 3) for picture in pictures])
        sizes = np.array([picture.shape[1::-1] for picture in pictures])
        areas = sizes.prod(axis=1)
        self._starts, self._sizes = (np.cumsum(areas) - areas)[of_faces], sizes[of_faces].T
        self._uvs = np.ascontiguousarray(uvs.transpose(1, 2, 0))
        self._is_textured = np.append(of_faces >= 0, False)

    def covers(self, faces: np.ndarray) -> np.ndarray:
        """Returns which of the faces (...) have a texture. A miss, -1, has none."""
        return self._is_textured.take(faces)

    def colours(self, faces: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Returns RGB (n, 3), 0 to 1, at barycentric coordinates (n,) of textured faces (n,)."""
        first, second, third = self._uvs.take(faces, axis=2)
        sizes = self._sizes.take(faces, axis=1)
        places = first + u * (second - first) + v * (third - first)
        column, row = np.minimum((places - np.floor(places)) * sizes, sizes - 1).astype(int)
        return self._texels.take(self._starts[faces] + row * sizes[0] + column, axis=0) / 255


def _sample_pixels(trace: Callable[[np.ndarray], np.ndarray], rays: np.ndarray) -> np.ndarray:
    """Returns uint8 RGBA (H, W, 4) from each pixel's four rays (H, W, 4, 3).

    One ray a pixel is cast first, and the other three only where a neighbour's colour differs.
    """
    height, width = rays.shape[:2]
    rays = rays.reshape(-1, 3)
    # Each 2 x 2 pixels cast in every row and column of their samples, so no thin rod slips through.
    rows, columns = np.ogrid[:height, :width]
    firsts = (4 * (rows * width + columns) + 2 * (columns % 2) + rows % 2).ravel()
    samples = trace(rays.take(firsts, axis=0))
    pixels = np.rint(255 * samples).astype(np.uint8)

    colours = (pixels.view(np.uint32) & _VISIBLE_BITS).reshape(height, width)
    edges = np.flatnonzero(_differ_from_neighbours(colours))
    others = firsts[edges, None] ^ np.arange(1, 4)
    second, third, fourth = (
        trace(rays.take(others.ravel(), axis=0)).reshape(-1, 3, 4).swapaxes(0, 1)
    )
    total = samples.take(edges, axis=0) + second + third + fourth
    covered = total[:, 3].copy()
    total /= np.maximum(covered, 1)[:, None]
    total[:, 3] = covered / 4
    pixels[edges] = np.rint(255 * total)
    return pixels.reshape(height, width, 4)


def _differ_from_neighbours(colours: np.ndarray) -> np.ndarray:
    """Returns where (H, W) the 3 x 3 colours around a pixel differ. Beyond the edge, they are 0."""
    padded = np.zeros(np.add(colours.shape, 2), colours.dtype)
    padded[1:-1, 1:-1] = colours
    in_row = (padded[:, :-2] != padded[:, 1:-1]) | (padded[:, 2:] != padded[:, 1:-1])
    in_column = (padded[:-2, 1:-1] != colours) | (padded[2:, 1:-1] != colours)
    return in_row[:-2] | in_row[1:-1] | in_row[2:] | in_column


def _shaded(colours: np.ndarray, light: np.ndarray) -> np.ndarray:
    return light * (_SHEEN + (1 - _SHEEN) * colours)


def _ray_directions(
    columns: np.ndarray, rows: np.ndarray, rotation: np.ndarray, focal_length: float
) -> np.ndarray:
    """Returns rays (H, W, 2 x 2, 3) in the object's frame, for pixels counted from the middle."""
    offsets = np.array([0.25, 0.75])
    across = np.add.outer(columns, offsets[[0, 1, 0, 1]])
    down = np.add.outer(rows, offsets[[0, 0, 1, 1]])
    across = across[..., None] / focal_length * rotation[0]
    down = down[..., None] / focal_length * rotation[1] + rotation[2]
    directions = np.repeat(down.astype(np.float32)[:, None], len(columns), axis=1)
    directions += across.astype(np.float32)
    return directions
