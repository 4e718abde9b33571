"""Tells TensorFlow the raw ops' gradients. Partners and transported mass count as constants."""

import tensorflow as tf

from ssl_net.ops import library

Gradients = list[tf.Tensor | None]

tf.no_gradient("SslNetIcp")
tf.no_gradient("SslNetFarthestPointSample")


@tf.RegisterGradient("SslNetNearestNeighbors")
def _nearest_neighbors(op: tf.Operation, *weights: tf.Tensor) -> Gradients:
    a, b, squared = op.inputs[0], op.inputs[1], op.get_attr("squared")
    to_b, in_b, to_a, in_a = op.outputs
    from_a = library.run("distance_gradient", a, b, to_b, in_b, weights[0], squared=squared)
    from_b = library.run("distance_gradient", b, a, to_a, in_a, weights[2], squared=squared)
    return [from_a[0] + from_b[1], from_a[1] + from_b[0], None, None]


@tf.RegisterGradient("SslNetMatch")
def _match(op: tf.Operation, weights: tf.Tensor, *_: tf.Tensor) -> Gradients:
    return list(library.run("distance_gradient", *op.inputs, *op.outputs[:2], weights))


@tf.RegisterGradient("SslNetApproxMatch")
def _approx_match(op: tf.Operation, weights: tf.Tensor, *_: tf.Tensor) -> Gradients:
    return [weights[:, None, None] * tf.stop_gradient(gradient) for gradient in op.outputs[1:]]


@tf.RegisterGradient("SslNetDistanceGradient")
def _second_order(op: tf.Operation, for_a: tf.Tensor, for_b: tf.Tensor) -> Gradients:
    """Returns second derivatives. They are seldom used, but a persistent tape traces them."""
    a, b, distances, partners, weights = op.inputs

    def ahead(own: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        partner = tf.gather(other, tf.maximum(partners, 0), batch_dims=1)
        return tf.where(partners[..., None] < 0, 0.0, own - partner)

    with tf.GradientTape() as tape:
        tape.watch([a, b, distances, weights])
        factors = (
            2 * weights if op.get_attr("squared") else tf.math.divide_no_nan(weights, distances)
        )
        total = tf.reduce_sum(factors[..., None] * ahead(a, b) * ahead(for_a, for_b))
    gradients = tape.gradient(total, [a, b, distances, weights])
    return [*gradients[:3], None, gradients[3]]
