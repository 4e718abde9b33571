"""Calls the kernels through `jax.ffi`, to test and time them where there is no TensorFlow.

HIGHWAY names a folder that holds Highway's `hwy/`, such as TensorFlow's `include/external/highway`.
"""

import ctypes
import functools
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ssl_net import compilers


@functools.cache
def _library() -> ctypes.CDLL:
    cuda = None
    if jax.default_backend() == "gpu":
        capability = jax.devices()[0].compute_capability.replace(".", "")
        cuda = compilers.Cuda(compilers.find_nvcc() or "nvcc", (int(capability),))
    includes = [Path(jax.ffi.include_dir()), Path(os.environ["HIGHWAY"])]
    path = Path(tempfile.mkdtemp(), "kernels.so")
    compilers.compile_library(path, compilers.Recipe(includes, cuda=cuda))
    if compilers.log_of(path).exists():
        raise RuntimeError(compilers.log_of(path).read_text())

    library = ctypes.CDLL(str(path))
    library.ssl_net_describe.restype = ctypes.c_char_p
    library.ssl_net_describe.argtypes = [ctypes.c_char_p, *[ctypes.c_int64] * 3, ctypes.c_int]
    jax.ffi.register_ffi_target("ssl_net", jax.ffi.pycapsule(library.ssl_net_cpu_handler), "cpu")
    jax.ffi.register_ffi_target("ssl_net", jax.ffi.pycapsule(library.ssl_net_gpu_handler), "CUDA")
    return library


def run(
    kernel: str, *inputs: Any, squared: bool = False, tolerance: float = 0, count: int = 0
) -> list[jax.Array]:
    """Like `ssl_net.ops.library.run`, on the device that holds the inputs."""
    op = kernel.title().replace("_", "")
    batch, n, _ = inputs[0].shape
    m = inputs[1].shape[1] if len(inputs) > 1 else n
    described = json.loads(_library().ssl_net_describe(op.encode(), batch, n, m, count))
    results = [jax.ShapeDtypeStruct(shape, dtype) for dtype, *shape in described]
    *outputs, _scratch = jax.ffi.ffi_call("ssl_net", results)(
        *inputs, op=op, squared=squared, tolerance=np.float32(tolerance), count=np.int32(count)
    )
    return outputs
