"""Runs the CUDA kernels' own source on the CPU, under AddressSanitizer.

The ops' launchers call a stand-in for NVIDIA's driver, which loads the `.cu` files as a C++
library. It shows wrong answers, overruns and missing barriers, and says nothing of speed.
"""

import functools
import hashlib
import io
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import numpy as np

from ssl_net.ops import builder, compiler

# The stand-in for the driver needs Linux, as the driver does.
ORDERS = ("forward", "reverse", "shuffled") if sys.platform == "linux" else ()

_HERE = Path(__file__).parent
_KERNELS = builder.SOURCES / "kernels"
_SANITIZED = ("-fsanitize=address", "-g1")


class KernelFault(Exception):
    """AddressSanitizer or the emulator stopped a kernel."""


def _compile(*arguments, out):
    command = [*compiler.find_compiler(), "-std=c++17", "-fPIC", "-w", *arguments, "-o", out]
    subprocess.run(command, check=True)
    return out


def compile_kernels(sources, out):
    """Compiles the CUDA kernels in a copy of `custom_ops/kernels` into the library `out`."""
    files = sorted(sources.glob("cuda/*.cu"))
    lines = [f'#include "{path}"' for path in (_HERE / "cuda.h", *files)]
    for text in map(Path.read_text, files):
        namespace = re.search(r"^namespace (\S+)", text, re.MULTILINE)[1]
        names = re.findall(r"__global__ .* (\w+)\(Arguments", text)
        lines += [f"namespace {namespace} {{ EMULATE({name}) }}" for name in names]
    out.with_suffix(".cc").write_text("\n".join(lines))
    return _compile("-O2", "-march=native", *_SANITIZED, "-shared", out.with_suffix(".cc"), out=out)


@functools.cache
def _built():
    """Returns the folder with the program and the kernels, which the ops' cache keeps."""
    sources = sorted([*_HERE.glob("*.*"), *_KERNELS.rglob("*.*")])
    key = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    folder = Path(f"{builder.library_path().with_suffix('')}-emulator-{key}")
    folder.mkdir(parents=True, exist_ok=True)

    def compile_source(source):
        flags = [*compiler.flags_for(source), "-O1", *_SANITIZED, f"-I{builder.SOURCES}"]
        return _compile(*flags, "-c", source, out=folder / f"{source.parent.name}-{source.name}.o")

    with filelock.FileLock(folder / "lock"), ThreadPoolExecutor(os.cpu_count()) as pool:
        if not (folder / "main").exists():
            host = {_HERE / "main.cc", *_KERNELS.rglob("*.cc")} - {_KERNELS / "xla_handlers.cc"}
            objects = pool.map(compile_source, host)
            compile_kernels(_KERNELS, folder / "kernels.so")
            # AddressSanitizer would not understand the scheduler's jumps between stacks.
            driver = ["-O2", "-shared", "-Wl,-soname,libcuda.so.1", _HERE / "driver.cc"]
            links = ["-Wl,--no-as-needed", _compile(*driver, out=folder / "libcuda.so.1"), "-ldl"]
            _compile(*_SANITIZED, *objects, *links, out=folder / "main")
    return folder


def run(order, kernel, *inputs, files=None, host_cores=0, squared=False, tolerance=0, count=0):
    """Calls an op as `ssl_net.ops.library.run` does. `files` replace the compiled kernels."""
    folder = _built()
    op, settings = kernel.title().replace("_", ""), (int(squared), tolerance, count, host_cores)
    files = [folder / "kernels.so"] if files is None else files
    result = subprocess.run(
        [folder / "main", op, *map(str, settings), *files],
        input=b"".join(np.int64([x.ndim, *x.shape]).tobytes() + x.tobytes() for x in inputs),
        env={
            "THREAD_ORDER": order,
            "LD_LIBRARY_PATH": str(folder),
            "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
        },
        capture_output=True,
        timeout=120,
    )
    if result.returncode:
        raise KernelFault(result.stderr.decode())
    stream, outputs = io.BytesIO(result.stdout), []
    while header := stream.read(8):
        (rank,) = np.frombuffer(header, np.int64)
        shape = np.frombuffer(stream.read(8 * abs(rank)), np.int64)
        values = np.frombuffer(stream.read(4 * shape.prod()), np.int32 if rank < 0 else np.float32)
        outputs.append(values.reshape(shape))
    return outputs
