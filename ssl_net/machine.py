"""Describes this computer: its CPU, and where its user's cache is."""

import os
import platform
from pathlib import Path

import platformdirs


def cpu_features() -> frozenset[str]:
    """Returns the CPU's architecture and, on Linux, its instruction sets."""
    features = {platform.machine()}
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith(("flags", "Features")):
                features.update(line.partition(":")[2].split())
    return frozenset(features)


def has_avx2_without_vnni() -> bool:
    """Says whether the CPU has AVX2, but not the VNNI for which TensorFlow turns on oneDNN."""
    return cpu_features() & {"avx2", "avx_vnni", "avx512_vnni"} == {"avx2"}


def core_count() -> int:
    """Returns how many cores this process may use, which a scheduler may have limited."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cache_folder() -> Path:
    """Returns the folder for what can be computed again, which SSL_NET_CACHE may name."""
    folder = os.environ.get("SSL_NET_CACHE") or platformdirs.user_cache_path("ssl-net")
    return Path(folder).absolute()
