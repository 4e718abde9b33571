"""Reads a glTF or GLB scene as a viewer shows it before any animation plays."""

import collections
import functools
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ssl_net.files.meshes.gltf_buffers import Buffers
from ssl_net.files.meshes.parts import WHITE, Material, Part, texture_file
from ssl_net.files.meshes.polygons import strip_corners

# Any other extension that a file requires might change its shape.
_UNDERSTOOD = re.compile(
    "draco_mesh|meshopt|mesh_quantization|gpu_instancing|material|texture|light"
)
_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def read(path: Path) -> list[Part]:
    """Returns every placed copy of every primitive."""
    file = Buffers(path)
    if not str(version := file.tree["asset"]["version"]).startswith("2"):
        raise ValueError(f"it is glTF {version}, and only glTF 2 is read")
    for name in file.tree.get("extensionsRequired", ()):
        if not _UNDERSTOOD.search(name):
            raise ValueError(f"it needs the extension {name}, which is not read")
    nodes = file.tree.get("nodes", [])
    parents = {child: n for n, node in enumerate(nodes) for child in node.get("children", ())}
    picture = functools.cache(functools.partial(_picture, file))

    @functools.cache
    def world(number: int) -> np.ndarray:
        node = nodes[number]
        own = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _matrices(node)[0]
        return world(parents[number]) @ own if number in parents else own

    def parts_under(number: int) -> Iterator[Part]:
        node, placements, joints = nodes[number], world(number)[None], np.empty(0)
        if copies := node.get("extensions", {}).get("EXT_mesh_gpu_instancing"):
            moves = {key.lower(): file.array(n) for key, n in copies["attributes"].items()}
            placements = placements @ _matrices(moves)
        if "skin" in node:
            skin = file.tree["skins"][node["skin"]]
            joints = np.array([world(joint) for joint in skin["joints"]])
            if "inverseBindMatrices" in skin:
                binds = file.array(skin["inverseBindMatrices"])[: len(joints)]
                joints = joints @ binds.reshape(-1, 4, 4).swapaxes(1, 2)
        mesh = file.tree["meshes"][node["mesh"]] if "mesh" in node else {"primitives": []}
        for primitive in (each for each in mesh["primitives"] if "POSITION" in each["attributes"]):
            arrays, indices = file.primitive(primitive)
            points = arrays["POSITION"]
            weights = node.get("weights", mesh.get("weights", ()))
            for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
                if weight and "POSITION" in target:
                    points = points + weight * file.array(target["POSITION"])
            part = Part(points, _corners(indices, primitive.get("mode", _TRIANGLES)))
            part = part._replace(
                vertex_colours=arrays["COLOR_0"][:, :3] if "COLOR_0" in arrays else None
            )
            if "material" in primitive:
                part = _with_material(
                    part, file.tree["materials"][primitive["material"]], arrays, picture
                )
            # The joints alone place a skinned mesh, whatever its own node says.
            is_skinned = "skin" in node and "JOINTS_0" in arrays
            for matrix in [_blend(joints, arrays)] if is_skinned else placements:
                placed = np.einsum("...ij,...j->...i", matrix[..., :3, :3], points, optimize=True)
                yield part._replace(vertices=placed + matrix[..., :3, 3])
        for child in node.get("children", ()):
            yield from parts_under(child)

    roots = [number for number in range(len(nodes)) if number not in parents]
    if scenes := file.tree.get("scenes"):
        roots = scenes[file.tree.get("scene", 0)].get("nodes", [])
    return [part for root in roots for part in parts_under(root)]


def _matrices(moves: dict) -> np.ndarray:
    """Returns matrices (n, 4, 4) from one, or from n, translations, rotations and scales."""
    turns = Rotation.from_quat(np.reshape(moves.get("rotation", (0, 0, 0, 1)), (-1, 4)))
    linear = turns.as_matrix() * np.reshape(moves.get("scale", (1, 1, 1)), (-1, 1, 3))
    shifts = np.reshape(moves.get("translation", (0, 0, 0)), (-1, 3))
    matrices = np.tile(np.eye(4), (max(len(linear), len(shifts)), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, shifts
    return matrices


def _blend(joints: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Returns each vertex's matrix (V, 4, 4): the weighted mean of its joints' matrices."""
    sets = [name.removeprefix("JOINTS") for name in arrays if name.startswith("JOINTS")]
    ids, weights = (np.hstack([arrays[kind + n] for n in sets]) for kind in ("JOINTS", "WEIGHTS"))
    weights[~weights.any(axis=1), 0] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("vk,vkij->vij", weights, joints[ids.astype(int)])


def _corners(indices: np.ndarray, mode: int) -> np.ndarray:
    if mode == _FAN:
        return np.column_stack(np.broadcast_arrays(indices[:1], indices[1:-1], indices[2:])).ravel()
    if mode == _STRIP:
        return strip_corners(indices)
    return indices if mode == _TRIANGLES else indices[:0]


def _with_material(part: Part, material: dict, arrays: dict, picture: Callable) -> Part:
    glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
    base = material.get("pbrMetallicRoughness", {})
    colour = base.get("baseColorFactor", glossy.get("diffuseFactor", WHITE))[:3]
    texture = base.get("baseColorTexture", glossy.get("diffuseTexture", {}))
    move = texture.get("extensions", {}).get("KHR_texture_transform", {})
    uvs = arrays.get(f"TEXCOORD_{move.get('texCoord', texture.get('texCoord', 0))}")
    if not texture or uvs is None:
        return part._replace(materials=[Material(colour)])
    cos, sin = np.cos(move.get("rotation", 0)), np.sin(move.get("rotation", 0))
    uvs = uvs * move.get("scale", 1) @ [[cos, -sin], [sin, cos]] + move.get("offset", 0)
    # glTF counts a picture's rows from the top.
    uvs = (uvs * (1, -1) + (0, 1)).take(part.corners, axis=0, mode="clip")
    shown = Material(colour, functools.partial(picture, texture["index"]), tint=colour)
    return part._replace(uvs=uvs, materials=[shown])


def _picture(file: Buffers, number: int) -> np.ndarray | None:
    """Returns a texture's pixels, or None if they are missing or in a GPU's own format."""
    try:
        texture = file.tree["textures"][number]
        # A picture in WebP or AVIF is named by an extension.
        extensions = texture.get("extensions", {}).values()
        image = file.tree["images"][collections.ChainMap(texture, *extensions)["source"]]
        content = file.linked(image["uri"]) if "uri" in image else file.view(image["bufferView"])
    except (LookupError, ValueError):
        return None
    with tempfile.TemporaryDirectory(prefix="ssl-net-") as scratch:
        Path(scratch, "texture").write_bytes(content)
        return texture_file(Path(scratch), "texture")()
