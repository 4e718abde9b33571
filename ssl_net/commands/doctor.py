"""Say what the ops were built for and why, and check each GPU against the CPU.

It fails, with the remedy, if the machine has a GPU that TensorFlow or the ops cannot use.
"""

from absl import flags

from ssl_net.commands.runner import start_tensorflow
from ssl_net.errors import UserError


def define(values: flags.FlagValues) -> None:
    """Adds no flags, since this command has none."""


def run(values: flags.FlagValues) -> None:
    start_tensorflow()
    import tensorflow as tf

    from ssl_net.ops import gpu_check, library, nvrtc
    from ssl_net.training.device import describe_device, why_gpu_is_unseen

    ops = library.load()
    print(f"TensorFlow:   {tf.__version__}, on {describe_device()}")
    print(f"Library:      {ops.path}")
    print(f"CPU kernels:  {ops.instruction_set}, the widest that this CPU and compiler share")
    for path in ops.cuda_kernels:
        print(f"CUDA kernels: {path}, by NVRTC {nvrtc.version()}")
    if not ops.cuda_kernels:
        print(f"CUDA kernels: none, as {ops.gpu_problem or 'TensorFlow sees no NVIDIA GPU'}")
    if problem := why_gpu_is_unseen() or ops.gpu_problem:
        raise UserError(problem)

    for device in ["CPU:0", *library.own_gpus()]:
        # Loading has checked the GPUs without XLA.
        if fault := gpu_check.disagreement(ops.raw_ops, device, jit_compile=True):
            raise UserError(f"under XLA on {device}, {fault}; use jit_compile=False")
        print(f"Checked:      {device} gives the CPU kernels' answers, under XLA too")
