"""Measures how near a network runs to the machine's limit, the rate of a large matrix product."""

import functools
import timeit

import tensorflow as tf


def share_of_product_rate(graph: tf.Graph, seconds: float, dtype: str = "float32") -> str:
    """Describes how fast a graph's convolutions and matrix products ran, if it took `seconds`."""
    rate = _product_rate(dtype)
    return f"{_operations_in(graph) / seconds / rate:4.0%} of {rate / 1e9:.0f} GFLOP/s in {dtype}"


def _operations_in(graph: tf.Graph) -> float:
    total = 0
    for op in graph.get_operations():
        inputs, outputs = ([tensor.shape for tensor in part] for part in (op.inputs, op.outputs))
        if "MatMul" in op.type:
            is_turned = op.get_attr("transpose_a" if op.type == "MatMul" else "adj_x")
            total += outputs[0].num_elements() * inputs[0][-2 if is_turned else -1]
        elif op.type.startswith("Conv2D"):
            kernel = outputs[0] if op.type.endswith("Filter") else inputs[1]
            maps = outputs[0] if op.type == "Conv2D" else inputs[2]
            total += maps.num_elements() * kernel[:3].num_elements()
    return 2 * total


@functools.cache
def _product_rate(dtype: str, size: int = 2048) -> float:
    matrix = tf.random.normal([size, size], dtype=dtype)
    product = tf.function(lambda matrix: (matrix @ matrix)[0, 0], autograph=False)
    return 2 * size**3 / min(timeit.repeat(lambda: float(product(matrix)), number=1, repeat=8))
