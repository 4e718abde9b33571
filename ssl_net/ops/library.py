"""Loads the compiled ops, and decides whether the GPUs may run their CUDA kernels."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.machine import core_count
from ssl_net.ops import builder
from ssl_net.ops.gpu_check import disagreement

_LOADING = threading.Lock()


class Library(NamedTuple):
    """Holds the raw ops, and what they were built for."""

    raw_ops: Any
    path: Path
    instruction_set: str
    cuda_kernels: Sequence[Path] = ()
    gpu_problem: str | None = None  # Why no CUDA kernels are used, with the remedy.

    def use_cuda(self, host_cores: int) -> None:
        """Hands the CUDA kernels to the ops. With no host cores, no work is left to the host."""
        files = (ctypes.c_char_p * len(self.cuda_kernels))(*map(os.fsencode, self.cuda_kernels))
        ctypes.CDLL(str(self.path)).ssl_net_use_cuda(files, len(files), host_cores)


def load() -> Library:
    """Returns the library, which is built first if need be."""
    with _LOADING:
        return _load()


def run(kernel: str, *inputs: Any, **settings: Any) -> Any:
    """Calls a raw op. `custom_ops/kernels/signatures.cc` lists them, and what each takes."""
    return getattr(load().raw_ops, f"ssl_net_{kernel}")(*inputs, **settings)


def own_gpus() -> list[str]:
    """Returns this process's GPUs. TensorFlow's logical devices include other workers' too."""
    return [f"GPU:{number}" for number in range(len(tf.config.get_visible_devices("GPU")))]


@functools.cache
def _load() -> Library:
    path, capabilities = builder.build_library(), builder.wanted_capabilities()
    # TensorFlow sees only the ops that register while it opens the library, so it goes first.
    raw_ops = tf.load_op_library(str(path))
    instruction_set = ctypes.CDLL(str(path)).ssl_net_instruction_set
    instruction_set.restype = ctypes.c_char_p
    library = Library(raw_ops, path, instruction_set().decode())
    try:
        library = _with_cuda(library, capabilities)
    except UserError as problem:
        print(f"ssl_net.ops runs on the CPU: {problem}", file=sys.stderr)
        library = library._replace(gpu_problem=str(problem))
    library.use_cuda(core_count())
    return library


def _with_cuda(library: Library, capabilities: list[int]) -> Library:
    """Builds the CUDA kernels, and tries them on each GPU, since a wrong answer raises no error."""
    library = library._replace(cuda_kernels=list(map(builder.build_cuda_kernels, capabilities)))
    library.use_cuda(host_cores=0)
    with tf.init_scope():
        for gpu in own_gpus() if capabilities else ():
            if fault := disagreement(library.raw_ops, gpu):
                raise UserError(f"on {gpu}, {fault}; update NVIDIA's driver, or report this")
    return library
