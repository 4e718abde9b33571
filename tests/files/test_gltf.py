import base64
import json
from pathlib import Path

import DracoPy
import meshopt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from ssl_net.errors import UserError
from ssl_net.files.meshes import read_mesh

SQUARE = np.float32([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
CORNERS = np.uint32([0, 1, 2, 0, 2, 3])
QUARTER_TURN = [0, 0, 0.5**0.5, 0.5**0.5]
TYPES = {"uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


class Scene:
    """A glTF file of one square, for a test to change."""

    def __init__(self):
        self.buffer, self.tree = b"", {"asset": {"version": "2.0"}}
        self.attributes = {"POSITION": self.accessor(SQUARE)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor(CORNERS)}
        self.node = {"mesh": self.add("meshes", {"primitives": [self.primitive]})}
        self.add("nodes", self.node)

    def add(self, kind, item):
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def view(self, data):
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        self.buffer += data
        return self.add("bufferViews", view)

    def accessor(self, array, **more):
        kind = {1: "SCALAR", 16: "MAT4"}.get(array[0].size, f"VEC{array[0].size}")
        accessor = {"componentType": TYPES[array.dtype.name], "count": len(array), "type": kind}
        return self.add("accessors", {**accessor, "bufferView": self.view(array.tobytes()), **more})

    def compress_with_draco(self, **attributes):
        data = DracoPy.encode(SQUARE, CORNERS.reshape(2, 3), **attributes)
        names = {0: "POSITION", 2: "COLOR_0"}
        found = DracoPy.decode(data).attributes
        ids = {names[each["attribute_type"]]: each["unique_id"] for each in found}
        packed = {"bufferView": self.view(data), "attributes": ids}
        self.primitive["extensions"] = {"KHR_draco_mesh_compression": packed}
        for accessor in self.tree["accessors"]:
            del accessor["bufferView"]

    def read(self, uri=None):
        uri = uri or "data:;base64," + base64.b64encode(self.buffer).decode()
        self.tree["buffers"] = [{"uri": uri, "byteLength": len(self.buffer)}]
        Path("x.gltf").write_text(json.dumps(self.tree))
        return read_mesh(Path("x.gltf"))


@pytest.fixture
def scene():
    return Scene()


def assert_triangles(mesh, *squares):
    def in_order(corners):
        return sorted(sorted(face) for face in corners.round(3).reshape(-1, 3, 3).tolist())

    assert in_order(mesh.vertices) == in_order(np.float64(squares)[:, CORNERS])


@pytest.mark.parametrize(("mode", "order"), [(4, CORNERS), (5, [1, 0, 2, 3]), (6, [0, 1, 2, 3])])
def test_lists_strips_and_fans_need_no_indices(scene, mode, order):
    scene.attributes["POSITION"], scene.primitive["mode"] = scene.accessor(SQUARE[order]), mode
    del scene.primitive["indices"]
    assert_triangles(scene.read(), SQUARE)


def test_copies_are_placed_inside_their_nodes(scene):
    shifts = scene.accessor(np.float32([(0, 0, 0), (0, 0, 1)]))
    scene.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": shifts}}}
    scene.add("nodes", {"children": [0], "rotation": QUARTER_TURN, "scale": [2, 1, 3]})
    scene.add("nodes", {"mesh": 0})
    scene.add("scenes", {"nodes": [1]})
    turned = SQUARE[:, [1, 0, 2]] * (-1, 2, 1)
    assert_triangles(scene.read(), turned, np.add(turned, (0, 0, 3)))


def test_a_sparse_morph_target_moves_a_vertex_before_the_joints_do(scene):
    rows = {"bufferView": scene.view(b"\2"), "componentType": 5121}
    values = {"bufferView": scene.view(np.float32([0, 0, 4]).tobytes())}
    target = {"componentType": 5126, "count": 4, "type": "VEC3"}
    target["sparse"] = {"count": 1, "indices": rows, "values": values}
    scene.primitive["targets"] = [{"POSITION": scene.add("accessors", target)}]
    scene.attributes["JOINTS_0"] = scene.accessor(np.uint8([(0, 1, 0, 0)] * 4))
    scene.attributes["WEIGHTS_0"] = scene.accessor(np.uint8([(204, 51, 0, 0)] * 4), normalized=True)
    joints = [scene.add("nodes", node) for node in ({}, {"scale": [6, 6, 6]})]
    skin = scene.add("skins", {"joints": joints})
    scene.node.update(weights=[0.5], skin=skin, translation=[9, 9, 9])
    assert_triangles(scene.read(), 2 * (SQUARE + np.outer([0, 0, 1, 0], [0, 0, 2])))


def test_quantised_positions_compressed_by_meshopt(scene):
    rows = np.int16(np.pad(SQUARE, [(0, 0), (0, 1)]) * -32767)
    view = scene.view(meshopt.encode_gltf_buffer(rows, "ATTRIBUTES"))
    packed = {**scene.tree["bufferViews"][view], "count": 4, "byteStride": 8, "mode": "ATTRIBUTES"}
    outer = {"buffer": 1, "byteStride": 8, "extensions": {"EXT_meshopt_compression": packed}}
    view = scene.add("bufferViews", outer)
    scene.attributes["POSITION"] = scene.accessor(rows[:, :3], bufferView=view, normalized=True)
    assert_triangles(scene.read(), -SQUARE)


def test_draco_keeps_its_colours(scene):
    colours = np.uint8([(0, 51, 255)] * 4)
    scene.attributes["COLOR_0"] = scene.accessor(colours, normalized=True)
    scene.compress_with_draco(colors=colours)
    assert_triangles(scene.read(), SQUARE)
    assert_allclose(scene.read().colours, [(0, 0.2, 1)] * 2)


def test_a_buffer_and_a_moved_texture_beside_the_file(scene):
    Image.new("RGB", (2, 2), "red").save("my map.png")
    scene.attributes["TEXCOORD_0"] = scene.accessor(SQUARE[:, :2])
    texture = {
        "index": scene.add("textures", {"source": scene.add("images", {"uri": "my%20map.png"})})
    }
    texture["extensions"] = {"KHR_texture_transform": {"scale": [2, 3], "offset": [1, 0]}}
    material = {"pbrMetallicRoughness": {"baseColorTexture": texture}}
    scene.primitive["material"] = scene.add("materials", material)
    Path("my data.bin").write_bytes(scene.buffer)
    textures = scene.read("my%20data.bin").textures
    assert (textures.pictures[0] == (255, 0, 0)).all()
    assert_allclose(textures.uvs[0], [(1, 1), (3, 1), (3, -2)])


def test_what_cannot_be_shown_rightly_is_refused_with_its_cause(scene):
    with pytest.raises(UserError, match=r"lost\.bin is not beside it"):
        scene.read("lost.bin")
    scene.compress_with_draco()
    scene.buffer = scene.buffer[:-20] + bytes(20)
    scene.tree["bufferViews"][-1]["byteLength"] = 20
    with pytest.raises(UserError, match="Draco"):
        scene.read()
    scene.tree["extensionsRequired"] = ["VENDOR_geometry"]
    with pytest.raises(UserError, match="needs the extension VENDOR_geometry"):
        scene.read()
