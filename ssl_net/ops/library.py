"""Builds `custom_ops/` for the running TensorFlow and CPU, caches the library, and loads it."""

import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import filelock
import platformdirs
import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.machine import cpu_features

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the sources inside the package; a clone has them beside it.
SOURCES = next(
    folder / "custom_ops"
    for folder in (_PACKAGE, _PACKAGE.parent)
    if (folder / "custom_ops").is_dir()
)
_COMMON_FLAGS = ("-std=c++17", "-fPIC", "-DNDEBUG")
_KERNEL_FLAGS = ("-O3", "-march=native", "-fno-math-errno", "-DHWY_COMPILE_ONLY_STATIC")
# Native instructions would change the layout of Eigen's types, which TensorFlow's side shares.
_REGISTRATION_FLAGS = ("-O1", "-w")


@functools.cache
def load() -> Any:
    """Returns the module of raw ops, building it first if need be."""
    return tf.load_op_library(str(build()))


def library_path() -> Path:
    """Where the library for these sources, this TensorFlow and this CPU is kept."""
    key = hashlib.sha256()
    for source in sorted([*SOURCES.rglob("*.cc"), *SOURCES.rglob("*.h")]):
        key.update(source.read_bytes())
    release = (tf.__version__, tf.version.GIT_VERSION, tf.sysconfig.CXX11_ABI_FLAG)
    flags = (_COMMON_FLAGS, _KERNEL_FLAGS, _REGISTRATION_FLAGS)
    key.update(repr((release, flags, sorted(cpu_features()))).encode())
    cache = os.environ.get("SSL_NET_CACHE") or platformdirs.user_cache_path("ssl-net")
    return Path(cache).absolute() / f"ops-tf{tf.__version__}-{key.hexdigest()[:16]}.so"


def build() -> Path:
    """Compiles the library unless it is cached, and returns its path."""
    library = library_path()
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(library.with_suffix(".lock")):
            if not library.exists():
                _compile(library)
    return library


def _compile(library: Path) -> None:
    compiler = _find_compiler()
    print(f"Compiling the ops for TensorFlow {tf.__version__} (once)", file=sys.stderr)
    # The folder's name differs between TensorFlow's releases.
    highway = Path(tf.sysconfig.get_include()).glob("external/*highway")
    flags = {
        "kernels": [*_KERNEL_FLAGS, *(f"-I{folder}" for folder in highway)],
        "tensorflow": [*_REGISTRATION_FLAGS, *tf.sysconfig.get_compile_flags()],
    }
    log = library.with_suffix(".log")

    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:

        def run(arguments: list[str], name: str) -> str:
            output = os.path.join(scratch, name)
            command = [*compiler, *arguments, "-o", output]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                log.write_text(f"{shlex.join(command)}\n{result.stderr}")
                raise UserError(
                    f"{compiler[0]} could not build the ops (see {log}); "
                    "set CXX to a C++17 compiler"
                )
            return output

        def compile_source(source: Path) -> str:
            arguments = [*_COMMON_FLAGS, *flags[source.parent.name], "-c", str(source)]
            return run(arguments, f"{source.stem}.o")

        with ThreadPoolExecutor() as pool:
            objects = list(pool.map(compile_source, sorted(SOURCES.glob("*/*.cc"))))
        os.replace(run(["-shared", *objects, *tf.sysconfig.get_link_flags()], "ops.so"), library)


def _find_compiler() -> list[str]:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if shutil.which(compiler[0]) is None:
        raise UserError(
            f"the ops need a C++ compiler, and {compiler[0]} was not found; install one "
            "(apt install g++, dnf install gcc-c++ or xcode-select --install), or set CXX to it"
        )
    return compiler
