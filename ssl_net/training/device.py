"""Chooses where training runs, and in what precision, by rule and never by timing."""

import os
import platform
import shutil
import subprocess

import keras
import numpy as np
import tensorflow as tf

import ssl_net
from ssl_net.errors import UserError
from ssl_net.machine import core_count, cpu_features
from ssl_net.ops import library
from ssl_net.settings import Architecture
from ssl_net.training.distributed import Cluster


def describe_device() -> str:
    """Names the device that TensorFlow will use."""
    if gpus := tf.config.get_visible_devices("GPU"):
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "unnamed")
        ops = (
            ", with the ops on the CPU (see `ssl-net doctor`)" if library.load().gpu_problem else ""
        )
        return f"GPU ({name}){ops}"
    unseen = why_gpu_is_unseen()
    return f"CPU ({core_count()} cores){f'; {unseen}' if unseen else ''}"


def why_gpu_is_unseen() -> str | None:
    """Returns the remedy, if the machine has an NVIDIA GPU that TensorFlow does not see."""
    if tf.config.list_physical_devices("GPU") or not shutil.which("nvidia-smi"):
        return None
    if subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode:
        return "nvidia-smi finds no working GPU: if there is one, reinstall its driver and reboot"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides the GPU: unset it to use one"
    return "TensorFlow sees no GPU: pip install 'tensorflow[and-cuda]' to use one"


def choose_precision() -> str:
    """Returns the convolutions' Keras dtype policy: bfloat16 where the device computes in it."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        is_fast = all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    else:
        is_fast = "avx512_bf16" in cpu_features()
    return "mixed_bfloat16" if is_fast else "float32"


def choose_xla(wanted: bool | None, cluster: Cluster, sizes: Architecture) -> bool:
    """Says whether to compile steps: by default on one GPU, since a CPU's get much slower."""
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    is_possible = cluster.replica_count == 1
    if wanted and not is_possible:
        raise UserError("--xla needs a single device")
    return has_gpu and is_possible and not sizes.has_own_code if wanted is None else wanted


def environment(cluster: Cluster, precision: str, xla: bool) -> dict[str, str]:
    """Returns what a phase's record says of where and how it was trained."""
    devices = f"{cluster.replica_count} x " if cluster.replica_count > 1 else ""
    return {
        "device": devices + describe_device(),
        "precision": precision,
        "xla": "on" if xla else "off",
        "ssl-net": ssl_net.__version__,
        "python": platform.python_version(),
        "tensorflow": tf.__version__,
        "keras": keras.__version__,
        "numpy": np.__version__,
    }
