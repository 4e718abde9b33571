"""Where training runs, and in what precision: by rule, never by timing."""

import shutil

import tensorflow as tf

from ssl_net.machine import core_count, cpu_features


def describe_device() -> str:
    """The device that TensorFlow will use."""
    if gpus := tf.config.list_physical_devices("GPU"):
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "unnamed")
        return f"GPU ({name}), with chamfer distance on the CPU"
    description = f"CPU ({core_count()} cores)"
    if shutil.which("nvidia-smi"):
        description += "; TensorFlow sees no GPU: pip install 'tensorflow[and-cuda]' to use one"
    return description


def choose_precision() -> str:
    """The convolutions' Keras dtype policy: bfloat16 where the CPU that trains has it."""
    on_cpu = not tf.config.list_physical_devices("GPU")
    return "mixed_bfloat16" if on_cpu and "avx512_bf16" in cpu_features() else "float32"
