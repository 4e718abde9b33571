"""Peers for the GPU benchmark. Each readies Eq. 1 and its gradients for clouds (B, n, 3).

It returns a call that waits for the device, and gives the total and the gradients of a and of b.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssl_net.compilers import SOURCES

Work = Callable[[], tuple[Any, Any, Any]]

_THREADS = 256


def _total(a: Any, b: Any, least: Callable) -> Any:
    squared = ((a[:, :, None] - b[:, None]) ** 2).sum(-1)
    return least(squared, 1).sum() + least(squared, 2).sum()


def jax_jit(a: np.ndarray, b: np.ndarray) -> Work:
    import jax

    both = jax.jit(jax.value_and_grad(lambda a, b: _total(a, b, jax.numpy.min), argnums=(0, 1)))
    clouds = jax.device_put((a, b))

    def work() -> tuple[Any, Any, Any]:
        total, gradients = jax.block_until_ready(both(*clouds))
        return total, *gradients

    return work


def torch_compile(a: np.ndarray, b: np.ndarray) -> Work:
    import torch

    # `min` keeps its indices for the gradient, where `amin` would keep the whole matrix.
    compiled = torch.compile(lambda a, b: _total(a, b, lambda x, axis: x.min(axis).values))
    clouds = [torch.tensor(cloud, device="cuda", requires_grad=True) for cloud in (a, b)]

    def work() -> tuple[Any, Any, Any]:
        total = compiled(*clouds)
        gradients = torch.autograd.grad(total, clouds)
        torch.cuda.synchronize()
        return total.detach(), *gradients

    return work


def plain_kernel(a: np.ndarray, b: np.ndarray) -> Work:
    import cupy

    module = cupy.RawModule(code=(SOURCES / "baseline" / "plain_chamfer.cuh").read_text())
    nearest, add_gradient = map(module.get_function, ("nearest", "add_gradient"))
    batch, n, _ = a.shape
    launch, sizes = ((-(-n // _THREADS), batch), (_THREADS,)), (np.int32(n),) * 2
    clouds = [cupy.asarray(np.ascontiguousarray(cloud)) for cloud in (a, b)]
    distances, partners = cupy.empty((2, batch, n), "float32"), cupy.empty((batch, n), "int32")

    def work() -> tuple[Any, Any, Any]:
        gradients = cupy.zeros((2, *a.shape), "float32")
        for own, other in ((0, 1), (1, 0)):
            pair = (clouds[own], clouds[other], *sizes)
            nearest(*launch, (*pair, distances[own], partners))
            add_gradient(*launch, (*pair, partners, gradients[own], gradients[other]))
        total = distances.sum()
        cupy.cuda.Device().synchronize()
        return total, gradients[0], gradients[1]

    return work


PEERS = {"jax.jit": jax_jit, "torch.compile": torch_compile, "plain": plain_kernel}
