"""Where training runs, and in what precision: by rule, never by timing."""

import os
import shutil
import subprocess

import tensorflow as tf

from ssl_net.machine import core_count, cpu_features
from ssl_net.ops import library


def describe_device() -> str:
    """The device that TensorFlow will use."""
    if gpus := tf.config.get_visible_devices("GPU"):
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "unnamed")
        ops = (
            ", with the ops on the CPU (see `ssl-net doctor`)" if library.load().gpu_problem else ""
        )
        return f"GPU ({name}){ops}"
    unseen = why_gpu_is_unseen()
    return f"CPU ({core_count()} cores){f'; {unseen}' if unseen else ''}"


def why_gpu_is_unseen() -> str | None:
    """The remedy, if the machine has an NVIDIA GPU that TensorFlow does not see."""
    if tf.config.list_physical_devices("GPU") or not shutil.which("nvidia-smi"):
        return None
    if subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode:
        return "nvidia-smi finds no working GPU: if there is one, reinstall its driver and reboot"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides the GPU: unset it to use one"
    return "TensorFlow sees no GPU: pip install 'tensorflow[and-cuda]' to use one"


def choose_precision() -> str:
    """The convolutions' Keras dtype policy: bfloat16 where the CPU that trains has it."""
    on_cpu = not tf.config.list_physical_devices("GPU")
    return "mixed_bfloat16" if on_cpu and "avx512_bf16" in cpu_features() else "float32"
