"""Compiles `custom_ops/` into one library. The kernels need no TensorFlow, and nor does this."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ssl_net.errors import UserError
from ssl_net.machine import core_count

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the sources inside the package; a clone has them beside it.
SOURCES = next(
    folder / "custom_ops"
    for folder in (_PACKAGE, _PACKAGE.parent)
    if (folder / "custom_ops").is_dir()
)


class Cuda(NamedTuple):
    """A compiler, and the compute capabilities to build for, such as 90 for an H100."""

    nvcc: str
    architectures: tuple[int, ...]

    def flags(self) -> list[str]:
        """Machine code for each architecture, and the newest one's PTX for later cards."""
        newest = max(self.architectures)
        targets = [f"compute_{number},code=sm_{number}" for number in self.architectures]
        targets.append(f"compute_{newest},code=compute_{newest}")
        return [f"-gencode=arch={target}" for target in targets]


class Recipe(NamedTuple):
    """`includes` hold Highway's and XLA's headers. With no `tensorflow_flags`, no op is built."""

    includes: Sequence[Path]
    tensorflow_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    cuda: Cuda | None = None


def find_nvcc() -> str | None:
    """The one that NVCC names, else the first on the PATH or in CUDA's usual folder."""
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    folders = os.pathsep.join([*os.get_exec_path(), str(home)])
    return shutil.which(os.environ.get("NVCC") or "nvcc", path=folders)


def log_of(library: Path) -> Path:
    """Where a compiler that failed left its command and its errors."""
    return library.with_suffix(".log")


def compile_library(library: Path, recipe: Recipe) -> None:
    """Writes `library`. If only nvcc fails, it is written without CUDA."""
    compiler = _find_compiler()
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:

        def run(command: list[str], name: str) -> str | None:
            output = os.path.join(scratch, name)
            result = subprocess.run(
                [*command, "-o", output], capture_output=True, errors="replace", check=False
            )
            if result.returncode:
                log_of(library).write_text(f"{shlex.join(command)}\n{result.stderr}")
            return None if result.returncode else output

        def compile_source(source: Path) -> str | None:
            command = [*_command_for(source, compiler, recipe), "-std=c++17", "-DNDEBUG"]
            return run([*command, "-c", str(source)], f"{source.parent.name}-{source.name}.o")

        def link(linker: list[str], sources: list[Path], *libraries: str) -> str | None:
            files = [file for source in sources if (file := objects[source])]
            if len(files) < len(sources):
                return None
            return run([*linker, "-shared", *files, *libraries, *recipe.link_flags], "ops.so")

        absent = SOURCES / "kernels" / "cuda" / "absent.cc"
        # TensorFlow's side takes longest, so it starts first.
        cpu = sorted(SOURCES.glob("tensorflow/*.cc")) if recipe.tensorflow_flags else []
        cpu += sorted(set(SOURCES.glob("kernels/**/*.cc")) - {absent})
        gpu = sorted(SOURCES.rglob("*.cu")) if recipe.cuda else []
        with ThreadPoolExecutor(core_count()) as pool:
            everything = [*cpu, *gpu, absent]
            objects = dict(zip(everything, pool.map(compile_source, everything), strict=True))

        built = None
        if recipe.cuda:
            # nvcc's runtime must come before TensorFlow, which exports another release's.
            nvcc = [recipe.cuda.nvcc, *recipe.cuda.flags()]
            built = link(nvcc, [*cpu, *gpu], "-lcudart_static")
        built = built or link(compiler, [*cpu, absent])
        if not built:
            raise UserError(
                f"{compiler[0]} could not build the ops (see {log_of(library)}); "
                "set CXX to a C++17 compiler"
            )
        os.replace(built, library)


def _command_for(source: Path, compiler: list[str], recipe: Recipe) -> list[str]:
    if recipe.cuda and source.suffix == ".cu":
        # Of this one nvcc only warns, and then leaves out the code that made the call.
        host_call = "--diag-error=20013"
        return [recipe.cuda.nvcc, *recipe.cuda.flags(), "-O3", "-Xcompiler=-fPIC", host_call]
    if source.parent.name == "tensorflow":
        # Native instructions would change the layout of Eigen's types, which TensorFlow shares.
        return [*compiler, "-fPIC", "-O1", "-w", *recipe.tensorflow_flags]
    includes = [f"-isystem{folder}" for folder in recipe.includes]
    return [*compiler, "-fPIC", "-O3", "-march=native", "-fno-math-errno", *includes]


def _find_compiler() -> list[str]:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if shutil.which(compiler[0]) is None:
        raise UserError(
            f"the ops need a C++ compiler, and {compiler[0]} was not found; install one "
            "(apt install g++, dnf install gcc-c++ or xcode-select --install), or set CXX to it"
        )
    return compiler
