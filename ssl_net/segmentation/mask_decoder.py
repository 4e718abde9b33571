"""SAM 2.1's prompt encoder and mask decoder, for one prompt."""

import numpy as np
import tensorflow as tf

from ssl_net.segmentation.layers import Weights, attend, dense, layer_norm, linear

_HEADS, _MASKS = 8, 4
_EPSILON = 1e-5


def decode(
    weights: Weights, fine: tf.Tensor, middle: tf.Tensor, coarse: tf.Tensor, prompt: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Returns the `logits` (4, S/4, S/4) of four masks, and each one's `predicted_iou` (4,).

    The first mask is meant for a prompt that is clear, and the others for one that is ambiguous.

    Args:
        weights: The whole checkpoint.
        fine, middle, coarse: What `encode` returned.
        prompt: A click (1, 2), or a box's top left and bottom right (2, 2), as x and y from 0 to 1.
    """
    decoder, encoder = weights / "mask_decoder", weights / "prompt_encoder"
    outputs = [
        decoder[f"{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    kinds = encoder["point_embed.weight"][[1] if prompt.shape[0] == 1 else [2, 3]]
    places = _fourier_features(prompt, encoder["shared_embedding.positional_embedding"])
    tokens = tf.concat([*outputs, places + kinds, encoder["not_a_point_embed.weight"]], 0)[None]

    side = coarse.shape[1]
    centres = (np.mgrid[:side, :side][::-1].reshape(2, -1).T.astype(np.float32) + 0.5) / side
    with tf.init_scope():
        grid = _fourier_features(centres, weights["shared_image_embedding.positional_embedding"])
    image = tf.reshape(coarse + encoder["no_mask_embed.weight"], (1, side * side, -1))
    tokens, image = _two_way_transformer(decoder / "transformer", tokens, image, grid.numpy())

    x = _upsample(tf.reshape(image, coarse.shape), decoder / "upscale_conv1") + middle
    x = tf.nn.gelu(layer_norm(x, decoder / "upscale_layer_norm", 1e-6))
    x = tf.nn.gelu(_upsample(x, decoder / "upscale_conv2") + fine)
    filters = [
        _head(tokens[:, 2 + n], decoder / f"output_hypernetworks_mlps.{n}") for n in range(_MASKS)
    ]
    logits = tf.matmul(tf.reshape(x, (1, -1, x.shape[-1])), tf.stack(filters, 2))
    return {
        "logits": tf.reshape(tf.transpose(logits[0]), (_MASKS, *x.shape[1:3])),
        "predicted_iou": tf.sigmoid(_head(tokens[:, 1], decoder / "iou_prediction_head"))[0],
    }


def _fourier_features(places: tf.Tensor, frequencies: np.ndarray) -> tf.Tensor:
    """Returns the features (n, 256) of places (n, 2) from 0 to 1."""
    angles = tf.matmul(2 * places - 1, 2 * np.pi * frequencies)
    return tf.concat([tf.sin(angles), tf.cos(angles)], 1)


def _two_way_transformer(
    weights: Weights, prompt: tf.Tensor, image: tf.Tensor, grid: np.ndarray
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the tokens (1, n, 256) and the image (1, m, 256), once each has read the other.

    The first tokens, and `grid` (m, 256), serve as their position embeddings.
    """
    tokens = prompt
    for number in range(2):
        layer = weights / f"layers.{number}"
        query = tokens + prompt if number else tokens
        change = _attention(layer / "self_attn", query, query, tokens)
        tokens = layer_norm(tokens + change if number else change, layer / "layer_norm1", _EPSILON)
        placed = image + grid
        tokens += _attention(layer / "cross_attn_token_to_image", tokens + prompt, placed, image)
        tokens = layer_norm(tokens, layer / "layer_norm2", _EPSILON)
        tokens += dense(tf.nn.relu(dense(tokens, layer / "mlp.proj_in")), layer / "mlp.proj_out")
        tokens = layer_norm(tokens, layer / "layer_norm3", _EPSILON)
        image += _attention(layer / "cross_attn_image_to_token", placed, tokens + prompt, tokens)
        image = layer_norm(image, layer / "layer_norm4", _EPSILON)
    tokens += _attention(
        weights / "final_attn_token_to_image", tokens + prompt, image + grid, image
    )
    return layer_norm(tokens, weights / "layer_norm_final_attn", _EPSILON), image


def _attention(weights: Weights, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    query, key = dense(query, weights / "q_proj"), dense(key, weights / "k_proj")
    return dense(attend(query, key, dense(value, weights / "v_proj"), _HEADS), weights / "o_proj")


def _upsample(x: tf.Tensor, weights: Weights) -> tf.Tensor:
    """Applies a transposed 2 x 2 convolution of stride 2 to (1, s, s, C)."""
    matrix = weights["weight"].transpose(2, 3, 1, 0).reshape(-1, x.shape[-1])
    side = x.shape[1]
    x = tf.reshape(linear(x, matrix, np.tile(weights["bias"], 4)), (side, side, 2, -1))
    return tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (1, 2 * side, 2 * side, -1))


def _head(token: tf.Tensor, weights: Weights) -> tf.Tensor:
    for name in ("proj_in", "layers.0"):
        token = tf.nn.relu(dense(token, weights / name))
    return dense(token, weights / "proj_out")
