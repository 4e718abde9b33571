"""Names a network's layers and variables by the attributes that hold them.

Keras' own names depend on what else the process has built, so they cannot go into a checkpoint.
"""

from collections.abc import Iterator
from typing import Any

import keras


def parts_of(holder: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yields a layer, and each layer and variable inside it, with paths like `stack-3-kernel`."""
    if isinstance(holder, keras.Variable | keras.layers.Layer):
        yield path, holder
    if isinstance(holder, keras.layers.Layer):
        # Keras keeps a kernel in `_kernel`, and its own bookkeeping in other private attributes.
        children = {
            name.lstrip("_"): value
            for name, value in vars(holder).items()
            if not name.startswith("_") or isinstance(value, keras.Variable)
        }
        if isinstance(holder, keras.Sequential | keras.Function):
            children = {"layers": holder.layers}
    elif isinstance(holder, list | tuple):
        children = {str(index): value for index, value in enumerate(holder)}
    else:
        children = holder if isinstance(holder, dict) else {}
    for name, child in children.items():
        yield from parts_of(child, f"{path}-{name}" if path else str(name))


def named_variables(network: keras.layers.Layer) -> dict[str, keras.Variable]:
    """Returns all of a network's variables, in Keras' order. One in no attribute gets a number."""
    paths = {id(part): path for path, part in reversed(list(parts_of(network)))}
    return {paths.get(id(v), f"variable-{n}"): v for n, v in enumerate(network.variables)}
