"""Runs TensorFlow functions under LiteRT, which starts in a fraction of TensorFlow's time.

A function is converted once and kept in the user's cache. Only converting imports TensorFlow.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ssl_net.files.atomic import replacing
from ssl_net.files.locks import holding
from ssl_net.machine import cache_folder, core_count

_MOST_THREADS = 8


class LiteFunction:
    """Calls a converted function with named arrays, and returns its named results.

    Threads may share it, and then take turns.
    """

    def __init__(self, model: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        threads = min(core_count(), _MOST_THREADS)
        self._run = Interpreter(model_content=model, num_threads=threads).get_signature_runner()
        self._lock = threading.Lock()

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        with self._lock:
            return self._run(**inputs)


def convert(function: Callable[..., Any], **shapes: tuple) -> bytes:
    """Returns the LiteRT model of a function that takes float32 tensors and returns a dict.

    Args:
        function: It may read constants and variables, whose present values the model keeps.
        shapes: The shape of each of the function's arguments, by its name.
    """
    import tensorflow as tf

    specs = {name: tf.TensorSpec(shape, name=name) for name, shape in shapes.items()}
    traced = tf.function(function, autograph=False).get_concrete_function(**specs)
    owner = tf.Module()
    owner.weights = list(traced.variables)
    return tf.lite.TFLiteConverter.from_concrete_functions([traced], owner).convert()


def cached(name: str, key: Iterable[str | Path], make: Callable[[], bytes]) -> LiteFunction:
    """Returns the model that `make` converts, from the cache if it is there and undamaged.

    Args:
        name: The start of the file's name.
        key: All that decides the model. A path stands for its file's content.
        make: It is called by one process at a time, and by each where no cache can be written.
    """
    digest = hashlib.sha256()
    for part in (Path(__file__), *key):
        digest.update(part.read_bytes() if isinstance(part, Path) else part.encode())
    path = cache_folder() / f"{name}-{digest.hexdigest()[:16]}.lite"
    if (model := _read(path)) is None:
        try:
            with holding(path.with_suffix(".lock")):
                if (model := _read(path)) is None:
                    model = make()
                    with replacing(path) as scratch:
                        scratch.write_bytes(model + hashlib.sha256(model).digest())
        except OSError:
            model = model or make()
    return LiteFunction(model)


def _read(path: Path) -> bytes | None:
    """Returns a cached model, or None if it is missing or does not match the digest at its end."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    model, digest = content[:-32], content[-32:]
    return model if hashlib.sha256(model).digest() == digest else None
