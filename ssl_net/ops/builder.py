"""Builds the library and the CUDA kernels once, and keeps them in a cache."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing, write_text
from ssl_net.files.locks import holding
from ssl_net.files.replacement import digest_of
from ssl_net.machine import cache_folder, cpu_features
from ssl_net.ops import compiler, nvrtc

# A wheel carries the sources inside the package, and a clone has them beside it.
SOURCES = next(
    folder / "custom_ops"
    for folder in Path(__file__).resolve().parents[1:3]
    if (folder / "custom_ops").is_dir()
)


def wanted_capabilities() -> list[int]:
    """Returns the compute capabilities of TensorFlow's GPUs and in SSL_NET_CUDA_ARCHS."""
    named = os.environ.get("SSL_NET_CUDA_ARCHS", "")
    if not re.fullmatch(r"(\d+\.\d([,; ]+|$))*", named):
        raise UserError(f"SSL_NET_CUDA_ARCHS must be like 8.6,9.0, not {named!r}")
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    capabilities = [gpu["compute_capability"] for gpu in details if "compute_capability" in gpu]
    capabilities += re.findall(r"(\d+)\.(\d)", named)
    return sorted({10 * int(major) + int(minor) for major, minor in capabilities}, reverse=True)


def library_path() -> Path:
    """Returns where the library for these sources, this TensorFlow and this CPU is kept."""
    release = (tf.__version__, tf.version.GIT_VERSION, tf.sysconfig.CXX11_ABI_FLAG)
    key = _key(compiler.__file__, (".cc", ".h"), release, sorted(cpu_features()))
    return cache_folder() / f"ops-tf{tf.__version__}-{key}.so"


def build_library() -> Path:
    """Compiles the library unless it is cached, and returns its path."""
    return _built(
        library_path(),
        f"the ops for TensorFlow {tf.__version__}",
        lambda path: compiler.compile_library(SOURCES, path),
    )


def build_cuda_kernels(capability: int) -> Path:
    """Compiles the CUDA kernels for a kind of card unless they are cached, and returns the path."""
    target, key = nvrtc.target_for(capability), _key(nvrtc.__file__, (".cu", ".h"), nvrtc.version())

    def write(path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(nvrtc.compile_kernels(SOURCES / "kernels" / "cuda", target))

    suffix = "cubin" if target.startswith("sm_") else "ptx"
    path = cache_folder() / f"{target}-{key}.{suffix}"
    return _built(path, f"the CUDA kernels for {target}", write)


def _key(tool: str, suffixes: tuple[str, ...], *circumstances: object) -> str:
    """Returns a digest of the module that compiles, its sources, and whatever else counts."""
    sources = sorted(path for path in SOURCES.rglob("*") if path.suffix in suffixes)
    contents = b"".join(path.read_bytes() for path in (Path(tool), *sources))
    return hashlib.sha256(contents + repr(circumstances).encode()).hexdigest()[:16]


def _built(path: Path, description: str, write: Callable[[Path], None]) -> Path:
    """Returns `path`, after calling `write` unless the file matches the digest kept beside it.

    Loading a library that is cut off would kill the process with no error to catch.
    """
    digest = path.with_suffix(".digest")

    def is_intact() -> bool:
        return path.exists() and digest.exists() and digest.read_bytes() == digest_of(path).encode()

    if not is_intact():
        with holding(path.with_suffix(".lock")):
            if not is_intact():
                is_damaged = path.exists() and digest.exists()
                reason = f"again, since {path} is damaged" if is_damaged else "(once)"
                print(f"Compiling {description} {reason}", file=sys.stderr)
                write(path)
                write_text(digest, digest_of(path))
    return path
