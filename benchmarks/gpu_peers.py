"""Times one peer of the CUDA kernels. `gpu_ops.py` runs this in a process for each.

python benchmarks/gpu_peers.py PEER PAIRS.npy

The file holds clouds (kinds, 2, B, n, 3). For each kind, this prints a line of JSON: the seconds
for the loss and its gradients, the loss, and the norm of a's gradient. It imports no TensorFlow.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from timing import timed

# A call that starts the work some number of times, waits, and returns the loss and the gradients.
Work = Callable[[int], Any]

_PLAIN_KERNELS = Path(__file__).parents[1] / "custom_ops" / "baseline" / "plain_chamfer.cuh"
_THREADS = 256
_STARTS = 20


def _chamfer(a: Any, b: Any, take: Callable) -> Any:
    """Computes Eq. 1 by a search and a gather, so the gradient never passes through the matrix."""
    squared = sum((a[:, :, None, axis] - b[:, None, :, axis]) ** 2 for axis in range(3))
    in_b, in_a = squared.argmin(2)[..., None], squared.argmin(1)[..., None]  # type: ignore[union-attr]
    return ((a - take(b, in_b, 1)) ** 2).sum() + ((b - take(a, in_a, 1)) ** 2).sum()


def _repeated(once: Callable[[], Any], wait: Callable[[Any], Any]) -> Work:
    """Returns a function that starts the work several times and waits only once.

    That way the device, and not Python, sets the time.
    """

    def work(count: int) -> Any:
        for _ in range(count):
            answer = once()
        wait(answer)
        return answer

    return work


def _in_jax(loss: Callable, a: np.ndarray, b: np.ndarray) -> Work:
    import jax

    both, clouds = jax.jit(jax.value_and_grad(loss, (0, 1))), jax.device_put((a, b))
    if jax.default_backend() != "gpu":
        raise ImportError("JAX sees no GPU")
    return _repeated(lambda: both(*clouds), jax.block_until_ready)


def chamfer_in_jax(a: np.ndarray, b: np.ndarray) -> Work:
    import jax.numpy as jnp

    return _in_jax(lambda a, b: _chamfer(a, b, jnp.take_along_axis), a, b)


def approx_match_in_jax(a: np.ndarray, b: np.ndarray) -> Work:
    import jax
    import jax.numpy as jnp

    def cost(a: jax.Array, b: jax.Array) -> jax.Array:
        squared = sum((a[:, :, None, axis] - b[:, None, :, axis]) ** 2 for axis in range(3))
        supply = capacity = jnp.ones(a.shape[:2])
        moved = jnp.zeros([])
        for sharpness in [*4.0 ** np.arange(7, -2, -1), 0]:
            affinity = jnp.exp(-float(sharpness) * jax.lax.stop_gradient(squared))
            u = supply / (1e-9 + (affinity * capacity[:, None]).sum(2))
            asked = capacity * (affinity * u[..., None]).sum(1)
            v = capacity * jnp.minimum(1, capacity / (asked + 1e-9))
            sent = u[..., None] * affinity * v[:, None]
            capacity, supply = (
                jnp.maximum(0, capacity - asked),
                jnp.maximum(0, supply - sent.sum(2)),
            )
            moved += sent
        return (moved * jnp.sqrt(squared + 1e-20)).sum() / a.shape[1]

    return _in_jax(cost, a, b)


def chamfer_in_torch(a: np.ndarray, b: np.ndarray) -> Work:
    import torch

    compiled = torch.compile(lambda a, b: _chamfer(a, b, torch.take_along_dim), dynamic=False)
    clouds = [torch.tensor(cloud, device="cuda", requires_grad=True) for cloud in (a, b)]

    def once() -> tuple[Any, ...]:
        total = compiled(*clouds)
        return total.detach(), torch.autograd.grad(total, clouds)

    return _repeated(once, lambda _: torch.cuda.synchronize())


def plain_chamfer(a: np.ndarray, b: np.ndarray) -> Work:
    import cupy

    module = cupy.RawModule(code=_PLAIN_KERNELS.read_text())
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
        return distances.sum(), gradients

    return _repeated(once, lambda _: cupy.cuda.Device().synchronize())


PEERS = {
    "jax.jit": chamfer_in_jax,
    "torch.compile": chamfer_in_torch,
    "plain kernel": plain_chamfer,
    "formulas under jax.jit": approx_match_in_jax,
}


def main(peer: str, pairs: Path) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The others need memory too.
    works = [PEERS[peer](a, b) for a, b in np.load(pairs)]
    for work in works:
        work(1)
    # The peers compile side by side, and take turns on the clock.
    with filelock.FileLock(pairs.with_name("clock.lock")):
        for work in works:
            starts = _STARTS if timed(lambda: work(1), 0)[1] < 0.005 else 1  # noqa: B023
            (loss, gradients), seconds = timed(lambda: work(starts), 0.2)  # noqa: B023
            norm = np.linalg.norm(np.ravel(gradients[0].tolist()))
            print(json.dumps([seconds / starts, float(loss), float(norm)]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
