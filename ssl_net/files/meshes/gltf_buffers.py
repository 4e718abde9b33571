"""Opens a glTF or GLB file, and decodes its arrays, compressed ones too."""

import base64
import functools
import json
import urllib.parse
from pathlib import Path

import DracoPy
import meshopt
import numpy as np

from ssl_net.files.meshes.parts import find_beside

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Buffers:
    """A file's JSON, as `tree`, and the arrays that it refers to."""

    def __init__(self, path: Path) -> None:
        self._folder, content, self._chunk = path.parent, path.read_bytes(), b""
        if content.startswith(b"glTF"):
            if len(content) < max(20, int.from_bytes(content[8:12], "little")):
                raise ValueError("it is cut off")
            end = 20 + int.from_bytes(content[12:16], "little")
            content, self._chunk = content[20:end].rstrip(b"\0"), content[end + 8 :]
        self.tree = json.loads(content)
        self.linked, self.view = functools.cache(self._linked), functools.cache(self._view)

    def _linked(self, uri: str | None) -> bytes:
        """Returns the bytes of a data URI, of a file beside this one, or of the GLB's own chunk."""
        if uri is None:
            return self._chunk
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        for name in (urllib.parse.unquote(uri), uri):
            if file := find_beside(self._folder, name):
                return file.read_bytes()
        raise ValueError(f"{uri} is not beside it")

    def _view(self, number: int) -> bytes | memoryview:
        """Returns the bytes of a buffer view."""
        view = self.tree["bufferViews"][number]
        extensions = view.get("extensions", {})
        packed = extensions.get(
            "EXT_meshopt_compression", extensions.get("KHR_meshopt_compression")
        )
        view = packed or view
        buffer = self.linked(self.tree["buffers"][view["buffer"]].get("uri"))
        data = memoryview(buffer)[view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(data) < view["byteLength"]:
            raise ValueError("its buffer is cut off")
        if not packed:
            return data
        layout = view["count"], view["byteStride"], view["mode"], view.get("filter", "NONE")
        return meshopt.decode_gltf_buffer(bytes(data), *layout).tobytes()

    def array(self, number: int, decoded: np.ndarray | None = None) -> np.ndarray:
        """Returns an accessor's values as float64 (count, width). Draco's come as `decoded`."""
        accessor = self.tree["accessors"][number]
        dtype, width = np.dtype(_TYPES[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        values = np.zeros((accessor["count"], width)) if decoded is None else decoded.astype(float)
        if "bufferView" in accessor and decoded is None:
            values[:] = self._stored(accessor, dtype, len(values), width)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(_TYPES[sparse["indices"]["componentType"]])
            rows = self._stored(sparse["indices"], index_type, sparse["count"], 1)[:, 0]
            values[rows] = self._stored(sparse["values"], dtype, len(rows), width)
        if accessor.get("normalized") and dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def primitive(self, primitive: dict) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Returns a primitive's attributes by name, and its indices."""
        decoded, indices = {}, None
        if packed := primitive.get("extensions", {}).get("KHR_draco_mesh_compression"):
            try:
                mesh = DracoPy.decode(bytes(self.view(packed["bufferView"])))
            except DracoPy.FileTypeException as error:
                raise ValueError("its Draco data is damaged") from error
            by_id = {each["unique_id"]: each["data"] for each in mesh.attributes}
            decoded = {name: by_id[number] for name, number in packed["attributes"].items()}
            indices = getattr(mesh, "faces", np.empty(0))
        elif "indices" in primitive:
            indices = self.array(primitive["indices"])
        arrays = {
            name: self.array(number, decoded.get(name))
            for name, number in primitive["attributes"].items()
            if name.startswith(("POSITION", "COLOR_0", "TEXCOORD", "JOINTS", "WEIGHTS"))
        }
        indices = np.arange(len(arrays["POSITION"])) if indices is None else indices
        return arrays, indices.ravel().astype(int)

    def _stored(self, place: dict, dtype: np.dtype, count: int, width: int) -> np.ndarray:
        stride = self.tree["bufferViews"][place["bufferView"]].get("byteStride")
        strides = stride or width * dtype.itemsize, dtype.itemsize
        data = self.view(place["bufferView"])
        return np.ndarray((count, width), dtype, data, place.get("byteOffset", 0), strides)
