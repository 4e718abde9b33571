"""DINOv2 small (Oquab et al. 2023), as a function of the published weights."""

import math

import numpy as np
import tensorflow as tf
from PIL import Image

from ssl_net.segmentation.layers import Weights, attend, dense, layer_norm, standardised

_LAYERS, _HEADS, _PATCH, _EPSILON = 12, 6, 14, 1e-6


def describe(weights: Weights, picture: tf.Tensor) -> dict[str, tf.Tensor]:
    """Describes RGB (1, S, S, 3), from 0 to 1, in n = (S / 14)² patches.

    Returns:
        The `tokens` (1 + n, 384), of the whole picture and then of each patch, and the `attention`
        (n, 6) that each head of the last layer pays to each patch for the whole picture's token.
    """
    tokens = _embedded(weights / "embeddings", picture)
    for number in range(_LAYERS):
        layer = weights / f"encoder.layer.{number}"
        normed = layer_norm(tokens, layer / "norm1", _EPSILON)
        query, key, value = (
            dense(normed, layer / f"attention.attention.{name}")
            for name in ("query", "key", "value")
        )
        mixed = dense(attend(query, key, value, _HEADS), layer / "attention.output.dense")
        tokens += mixed * layer["layer_scale1.lambda1"]
        hidden = dense(layer_norm(tokens, layer / "norm2", _EPSILON), layer / "mlp.fc1")
        tokens += dense(tf.nn.gelu(hidden), layer / "mlp.fc2") * layer["layer_scale2.lambda1"]
    depth = query.shape[-1] // _HEADS
    scores = tf.reduce_sum(tf.reshape(query[0, :1] * key[0, 1:], (-1, _HEADS, depth)), axis=2)
    return {
        "tokens": layer_norm(tokens, weights / "layernorm", _EPSILON)[0],
        "attention": tf.nn.softmax(scores * depth**-0.5, axis=0),
    }


def _embedded(weights: Weights, picture: tf.Tensor) -> tf.Tensor:
    """Returns the first tokens (1, 1 + n, 384), with the learned places resized to the patches."""
    side, places = picture.shape[1] // _PATCH, weights["position_embeddings"][0]
    grid = places[1:].T.reshape(places.shape[1], math.isqrt(len(places)), -1)
    resized = np.array(
        [Image.fromarray(g).resize((side, side), Image.Resampling.BICUBIC) for g in grid]
    )
    projection = weights / "patch_embeddings.projection"
    kernel = projection["weight"].transpose(2, 3, 1, 0)
    patches = tf.nn.conv2d(standardised(picture), kernel, _PATCH, "VALID") + projection["bias"]
    patches = tf.reshape(patches, (1, side**2, -1)) + resized.reshape(-1, side**2).T
    return tf.concat([weights["cls_token"] + places[0], patches], axis=1)
