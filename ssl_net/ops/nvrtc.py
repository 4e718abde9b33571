"""Compiles the CUDA kernels with NVRTC, NVIDIA's compiler library, which needs no toolkit."""

import ctypes
import functools
import os
import sys
from pathlib import Path

from ssl_net.errors import UserError

_LIBRARY = "libnvrtc.so.12"


@functools.cache
def _nvrtc() -> ctypes.CDLL:
    """Opens the copy that the `cuda` extra installs, or else the system's."""
    installed = (Path(folder, "nvidia", "cuda_nvrtc", "lib", _LIBRARY) for folder in sys.path)
    try:
        return ctypes.CDLL(str(next(filter(Path.exists, installed), _LIBRARY)))
    except OSError as error:
        raise UserError(
            "NVRTC, which compiles the CUDA kernels, was not found; "
            "pip install 'nvidia-cuda-nvrtc-cu12>=12.8'"
        ) from error


def version() -> str:
    """Returns NVRTC's release, such as 12.9."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    _nvrtc().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def target_for(capability: int) -> str:
    """Returns what to compile for a card of a compute capability, such as 90 for an H100.

    That is the card's machine code, or PTX for the driver to translate if NVRTC is too old for it.
    """
    count = ctypes.c_int()
    _nvrtc().nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    _nvrtc().nvrtcGetSupportedArchs(known)
    if capability in known:
        return f"sm_{capability}"
    if capability < min(known):
        raise UserError(f"NVRTC {version()} cannot compile for a card as old as sm_{capability}")
    return f"compute_{max(number for number in known if number < capability)}"


def compile_kernels(folder: Path, target: str) -> bytes:
    """Returns the `.cu` files of a folder as one module that the driver can load."""
    nvrtc, program = _nvrtc(), ctypes.c_void_p()

    def fetch(part: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{part}")(program, content)
        return content.raw

    source = "".join(f'#include "{path.name}"\n' for path in sorted(folder.glob("*.cu")))
    options = [
        "--std=c++17",
        "--device-as-default-execution-space",
        f"--gpu-architecture={target}",
        f"--include-path={folder}",
    ]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None)
    try:
        encoded = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        if nvrtc.nvrtcCompileProgram(program, len(options), encoded):
            log = fetch("ProgramLog").decode(errors="replace").strip("\0\n")
            raise UserError(f"NVRTC {version()} could not compile the kernels for {target}: {log}")
        return fetch("CUBIN" if target.startswith("sm_") else "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
