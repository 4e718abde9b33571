"""Peers for the GPU benchmark. Each readies Eq. 1 and its gradients for clouds (B, n, 3).

It returns a call that starts the work some number of times, waits for the device, and gives the
total and the gradients of a and of b.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ssl_net.compilers import SOURCES

Work = Callable[[int], Any]

_THREADS = 256


def _total(a: Any, b: Any, take: Callable) -> Any:
    """With a search and then a gather, so that the gradient never passes through the matrix."""
    squared = ((a[:, :, None] - b[:, None]) ** 2).sum(-1)
    in_b, in_a = squared.argmin(2)[..., None], squared.argmin(1)[..., None]
    return ((a - take(b, in_b, 1)) ** 2).sum() + ((b - take(a, in_a, 1)) ** 2).sum()


def repeated(once: Callable[[], Any], wait: Callable[[Any], Any]) -> Work:
    """Several starts to one wait, so that the device and not Python sets the time."""

    def work(count: int) -> Any:
        for _ in range(count):
            answer = once()
        wait(answer)
        return answer

    return work


def in_jax(function: Callable, *clouds: np.ndarray, device: Any = None) -> Work:
    """Of a compiled function."""
    placed = jax.device_put(clouds, device)
    return repeated(lambda: function(*placed), jax.block_until_ready)


def jax_jit(a: np.ndarray, b: np.ndarray) -> Work:
    def both(a: jax.Array, b: jax.Array) -> tuple[jax.Array, ...]:
        total, gradients = jax.value_and_grad(_total, (0, 1))(a, b, jax.numpy.take_along_axis)
        return total, *gradients

    return in_jax(jax.jit(both), a, b)


def torch_compile(a: np.ndarray, b: np.ndarray) -> Work:
    import torch

    compiled = torch.compile(lambda a, b: _total(a, b, torch.take_along_dim))
    clouds = [torch.tensor(cloud, device="cuda", requires_grad=True) for cloud in (a, b)]

    def once() -> tuple[Any, ...]:
        total = compiled(*clouds)
        return total.detach(), *torch.autograd.grad(total, clouds)

    return repeated(once, lambda _: torch.cuda.synchronize())


def plain_kernel(a: np.ndarray, b: np.ndarray) -> Work:
    import cupy

    module = cupy.RawModule(code=(SOURCES / "baseline" / "plain_chamfer.cuh").read_text())
    nearest, add_gradient = map(module.get_function, ("nearest", "add_gradient"))
    batch, n, _ = a.shape
    launch, sizes = ((-(-n // _THREADS), batch), (_THREADS,)), (np.int32(n),) * 2
    clouds = [cupy.asarray(np.ascontiguousarray(cloud)) for cloud in (a, b)]
    distances, partners = cupy.empty((2, batch, n), "float32"), cupy.empty((batch, n), "int32")

    def once() -> tuple[Any, ...]:
        gradients = cupy.zeros((2, *a.shape), "float32")
        for own, other in ((0, 1), (1, 0)):
            pair = (clouds[own], clouds[other], *sizes)
            nearest(*launch, (*pair, distances[own], partners))
            add_gradient(*launch, (*pair, partners, gradients[own], gradients[other]))
        return distances.sum(), gradients[0], gradients[1]

    return repeated(once, lambda _: cupy.cuda.Device().synchronize())


PEERS = {"jax.jit": jax_jit, "torch.compile": torch_compile, "plain": plain_kernel}
