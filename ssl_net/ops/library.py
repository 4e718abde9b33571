"""Loads the compiled ops, and decides whether the GPUs may run them."""

import ctypes
import functools
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from ssl_net import compilers
from ssl_net.ops import builder
from ssl_net.ops.gpu_check import disagreement

_LOADING = threading.Lock()


class Library(NamedTuple):
    """The raw ops, and what they were built for."""

    raw_ops: Any
    path: Path
    instruction_set: str
    cuda: compilers.Cuda | None
    # With its remedy: why GPUs that TensorFlow uses are kept from the ops.
    gpu_problem: str | None


def load() -> Library:
    """Builds the library first if need be."""
    with _LOADING:
        return _load()


def run(kernel: str, *inputs: Any, **settings: Any) -> Any:
    """Calls a raw op. `custom_ops/kernels/signatures.cc` lists them, and what each takes."""
    library = load()
    op = getattr(library.raw_ops, f"ssl_net_{kernel}")
    if library.gpu_problem is None:
        return op(*inputs, **settings)
    if library.cuda and tf.__internal__.get_enclosing_xla_context():
        # XLA ignores the device, and would run the kernels that failed their check.
        raise ValueError(f"use jit_compile=False: {library.gpu_problem}")
    with tf.device("CPU:0"):
        return op(*inputs, **settings)


@functools.cache
def _load() -> Library:
    recipe = builder.current_recipe()
    path = builder.build(recipe)
    raw_ops = tf.load_op_library(str(path))
    exports = ctypes.CDLL(str(path))
    exports.ssl_net_instruction_set.restype = ctypes.c_char_p
    exports.ssl_net_has_cuda.restype = ctypes.c_bool
    cuda = recipe.cuda if exports.ssl_net_has_cuda() else None

    if not tf.config.get_visible_devices("GPU"):
        problem = None
    elif cuda:
        problem = _failed_check(raw_ops)
    else:
        problem = why_no_cuda(path)
    if problem:
        print(
            f"ssl_net.ops runs on the CPU: {problem}. Until then, a model that uses it on a GPU "
            "needs jit_compile=False.",
            file=sys.stderr,
        )
    return Library(raw_ops, path, exports.ssl_net_instruction_set().decode(), cuda, problem)


def why_no_cuda(path: Path) -> str:
    """Why the library at `path` has no CUDA kernels."""
    if not builder.wanted_architectures():
        return "TensorFlow sees no NVIDIA GPU to build for"
    if compilers.find_nvcc() is None:
        return "nvcc was not found; install NVIDIA's CUDA toolkit, or set NVCC to its nvcc"
    return (
        f"nvcc could not build the kernels (see {compilers.log_of(path)}); "
        f"set NVCC to one that knows this card, or remove {path} to try again"
    )


def own_gpus() -> list[str]:
    """TensorFlow's list of logical devices would hold other workers' too."""
    return [f"GPU:{number}" for number in range(len(tf.config.get_visible_devices("GPU")))]


def _failed_check(raw_ops: Any) -> str | None:
    """A wrong build can return zeros without an error, so each GPU is tried before it is used."""
    with tf.init_scope():
        for gpu in own_gpus():
            if fault := disagreement(raw_ops, gpu):
                return (
                    f"on {gpu}, {fault}; the driver must be at least as new as nvcc "
                    "(compare `nvidia-smi` with `nvcc --version`): update it, or set NVCC"
                )
    return None
