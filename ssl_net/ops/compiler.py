"""Compiles the C++ in `custom_ops/` into one library for the running TensorFlow."""

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.machine import core_count

# XLA's headers include these without their folders.
_XLA_INCLUDES = (
    "highwayhash",
    "farmhash_archive/src",
    "llvm-project/llvm/include",
    "llvm-project/mlir/include",
)


def find_compiler() -> list[str]:
    """Returns the command of the C++ compiler, which CXX may name."""
    if platform.system() == "Windows":
        raise UserError("the ops cannot be built on Windows, where only predict works; use WSL2")
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if shutil.which(compiler[0]) is None:
        raise UserError(
            f"the ops need a C++ compiler, and {compiler[0]} was not found; install one "
            "(apt install g++, dnf install gcc-c++ or xcode-select --install), or set CXX to it"
        )
    return compiler


def compile_library(sources: Path, library: Path) -> None:
    """Writes `library`, or else leaves the compiler's errors in a log beside it."""
    compiler, log = find_compiler(), library.with_suffix(".log")
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:

        def run(arguments: list[str], name: str) -> str:
            command = [*compiler, *arguments, "-o", os.path.join(scratch, name)]
            result = subprocess.run(command, capture_output=True, errors="replace", check=False)
            if result.returncode:
                log.write_text(f"{shlex.join(command)}\n{result.stderr}")
                raise UserError(
                    f"{compiler[0]} could not build the ops (see {log}); "
                    "set CXX to a C++17 compiler"
                )
            return command[-1]

        def compile_source(source: Path) -> str:
            flags = ["-std=c++17", "-DNDEBUG", "-fPIC", *flags_for(source)]
            return run([*flags, "-c", str(source)], f"{source.parent.name}-{source.name}.o")

        # TensorFlow's side takes longest, so it starts first.
        files = [*sources.glob("tensorflow/*.cc"), *sorted(sources.glob("kernels/**/*.cc"))]
        with ThreadPoolExecutor(core_count()) as pool:
            objects = list(pool.map(compile_source, files))
        os.replace(run(["-shared", *objects, *link_flags()], "ops.so"), library)


def link_flags() -> list[str]:
    """Returns the flags that link the objects against TensorFlow and its XLA."""
    folder = Path(tf.sysconfig.get_lib())
    # XLA's library is named by its path, since Apple's linker does not know `-l:`.
    xla = sorted(map(str, folder.glob("libtensorflow_cc*")))[:1]
    flags = [*tf.sysconfig.get_link_flags(), *xla]
    if platform.system() == "Darwin":
        # As on Linux, what these libraries lack is looked for in the running process.
        return [*flags, f"-Wl,-rpath,{folder}", "-Wl,-undefined,dynamic_lookup"]
    return [*flags, "-ldl"]


def flags_for(source: Path) -> list[str]:
    """Returns the optimisation flags and the include folders for one source file."""
    include = Path(tf.sysconfig.get_include())
    if source.parent.name == "tensorflow":
        # Native instructions would change the layout of Eigen's types, which TensorFlow shares.
        folders = [f"-I{include / 'external' / folder}" for folder in _XLA_INCLUDES]
        return ["-O1", "-w", *tf.sysconfig.get_compile_flags(), *folders]
    # Highway's folder has different names in TensorFlow's releases.
    folders = [f"-isystem{folder}" for folder in (include, *include.glob("external/*highway"))]
    # On Arm, Apple's compiler knows only this spelling.
    native = "-mcpu=native" if platform.machine() in ("arm64", "aarch64") else "-march=native"
    return ["-O3", native, "-fno-math-errno", *folders]
