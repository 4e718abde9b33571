"""Builds the library for the running TensorFlow, CPU and GPUs, once, into a cache."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import filelock
import platformdirs
import tensorflow as tf

from ssl_net import compilers
from ssl_net.errors import UserError
from ssl_net.machine import cpu_features

# XLA's headers include these without their folders.
_XLA_INCLUDES = (
    "highwayhash",
    "farmhash_archive/src",
    "llvm-project/llvm/include",
    "llvm-project/mlir/include",
)


def wanted_architectures() -> tuple[int, ...]:
    """The compute capabilities in SSL_NET_CUDA_ARCHS, else those of TensorFlow's GPUs."""
    if named := os.environ.get("SSL_NET_CUDA_ARCHS"):
        if not re.fullmatch(r"(\d+\.\d([,; ]+|$))+", named):
            raise UserError(f"SSL_NET_CUDA_ARCHS must be like 8.6,9.0, not {named!r}")
        capabilities = re.findall(r"(\d+)\.(\d)", named)
    else:
        details = map(
            tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU")
        )
        capabilities = [gpu["compute_capability"] for gpu in details if "compute_capability" in gpu]
    return tuple(sorted({10 * int(major) + int(minor) for major, minor in capabilities}))


def current_recipe() -> compilers.Recipe:
    """With CUDA if there is both a card to build for and an nvcc."""
    include = Path(tf.sysconfig.get_include())
    architectures, nvcc = wanted_architectures(), compilers.find_nvcc()
    xla = sorted(Path(tf.sysconfig.get_lib()).glob("libtensorflow_cc*"))[:1]
    return compilers.Recipe(
        # Highway's folder has different names in TensorFlow's releases.
        includes=[include, *include.glob("external/*highway")],
        tensorflow_flags=[
            *tf.sysconfig.get_compile_flags(),
            *(f"-I{include / 'external' / folder}" for folder in _XLA_INCLUDES),
        ],
        link_flags=[*tf.sysconfig.get_link_flags(), *(f"-l:{library.name}" for library in xla)],
        cuda=compilers.Cuda(nvcc, architectures) if nvcc and architectures else None,
    )


def library_path(recipe: compilers.Recipe) -> Path:
    """Where the library for these sources, this TensorFlow and these processors is kept."""
    key = hashlib.sha256(Path(compilers.__file__).read_bytes())
    for source in sorted(compilers.SOURCES.rglob("*")):
        if source.suffix in (".cc", ".cu", ".h"):
            key.update(source.read_bytes())
    release = (tf.__version__, tf.version.GIT_VERSION, tf.sysconfig.CXX11_ABI_FLAG)
    key.update(repr((release, sorted(cpu_features()), recipe.cuda)).encode())
    if recipe.cuda:
        key.update(subprocess.run([recipe.cuda.nvcc, "--version"], capture_output=True).stdout)
    cache = os.environ.get("SSL_NET_CACHE") or platformdirs.user_cache_path("ssl-net")
    return Path(cache).absolute() / f"ops-tf{tf.__version__}-{key.hexdigest()[:16]}.so"


def build(recipe: compilers.Recipe) -> Path:
    """Compiles the library unless it is cached, and returns its path."""
    library = library_path(recipe)
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(library.with_suffix(".lock")):
            if not library.exists():
                print(f"Compiling the ops for TensorFlow {tf.__version__} (once)", file=sys.stderr)
                compilers.compile_library(library, recipe)
    return library
