"""SAM 2.1 tiny's image encoder: a Hiera transformer (Ryali et al., 2023) and a feature pyramid."""

import numpy as np
import tensorflow as tf

from ssl_net.segmentation.layers import Weights, attend, dense, layer_norm, linear, standardised

# The side of each block's attention windows, by stage. With None, all places attend to all.
_WINDOWS = ((8,), (8, 4), (4, 14, None, 14, None, 14, None), (14, 7))
_HEAD_DEPTH = 96
_EPSILON = 1e-6


def encode(weights: Weights, picture: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns the features of RGB (1, S, S, 3) from 0 to 1, where 32 divides S.

    They are `fine` (1, S/4, S/4, 32), `middle` (1, S/8, S/8, 64) and `coarse` (1, S/16, S/16, 256).
    """
    backbone = weights / "vision_encoder.backbone"
    patches = backbone / "patch_embed.projection"
    padded = tf.pad(standardised(picture), [[0, 0], [3, 3], [3, 3], [0, 0]])
    x = tf.nn.conv2d(padded, patches["weight"].transpose(2, 3, 1, 0), 4, "VALID") + patches["bias"]
    x += _position_embedding(backbone, x.shape[1])

    stages, blocks = [], (backbone / f"blocks.{n}" for n in range(sum(map(len, _WINDOWS))))
    for stage, windows in enumerate(_WINDOWS):
        for place, window in enumerate(windows):
            x = _block(x, next(blocks), window or x.shape[1], pools=stage > 0 and place == 0)
        stages.append(x)

    neck, decoder = weights / "vision_encoder.neck.convs", weights / "mask_decoder"
    top = tf.image.resize(dense(stages[3], neck / "0"), stages[2].shape[1:3], "nearest")
    return {
        "fine": _two_dense(stages[0], neck / "3", decoder / "conv_s0"),
        "middle": _two_dense(stages[1], neck / "2", decoder / "conv_s1"),
        "coarse": dense(stages[2], neck / "1") + top + weights["no_memory_embedding"],
    }


def _two_dense(x: tf.Tensor, first: Weights, second: Weights) -> tf.Tensor:
    """Applies two dense layers as their product, which skips the wide map between them."""
    bias = second.matrix() @ first["bias"] + second["bias"]
    return linear(x, second.matrix() @ first.matrix(), bias)


def _position_embedding(backbone: Weights, side: int) -> np.ndarray:
    """Returns (side, side, C): a small map that is stretched, plus one that is tiled."""
    stretched, tile = backbone["pos_embed"][0], backbone["pos_embed_window"][0]
    cubic = _cubic_resampling(stretched.shape[1], side)
    repeats = side // tile.shape[1]
    return (cubic @ stretched @ cubic.T + np.tile(tile, (repeats, repeats))).transpose(1, 2, 0)


def _cubic_resampling(count: int, side: int) -> np.ndarray:
    """Returns the matrix (side, count) of Keys's kernel with a = -0.75, as used in training.

    TensorFlow and Pillow take a = -0.5.
    """
    taps = np.arange(-2, count + 2)
    d = np.abs(((np.arange(side) + 0.5) * count / side - 0.5)[:, None] - taps)
    kernel = np.select(
        [d < 1, d < 2], [(1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2]
    )
    return (kernel @ np.eye(count)[taps.clip(0, count - 1)]).astype(np.float32)


def _block(x: tf.Tensor, weights: Weights, window: int, pools: bool) -> tf.Tensor:
    """Maps (1, s, s, C) to the same shape, or to (1, s/2, s/2, 2C) if the block pools."""
    normed = layer_norm(x, weights / "layer_norm1", _EPSILON)
    if pools:
        x = tf.nn.max_pool2d(dense(normed, weights / "proj"), 2, 2, "VALID")
    mixed = _window_attention(normed, weights / "attn.qkv", window, pools)
    x += dense(mixed[:, : x.shape[1], : x.shape[2]], weights / "attn.proj")
    hidden = dense(layer_norm(x, weights / "layer_norm2", _EPSILON), weights / "mlp.proj_in")
    return x + dense(tf.nn.gelu(hidden), weights / "mlp.proj_out")


def _window_attention(x: tf.Tensor, weights: Weights, window: int, pools: bool) -> tf.Tensor:
    """Returns attention within the windows of a map (1, s, s, C), padded to whole windows."""
    count = -(-x.shape[1] // window)
    margin = [0, count * window - x.shape[1]]
    x = tf.reshape(tf.pad(x, [[0, 0], margin, margin, [0, 0]]), (count, window, count, -1))
    x = tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (count**2, window, window, -1))
    parts = zip(np.split(weights.matrix(), 3), np.split(weights["bias"], 3), strict=True)
    query, key, value = (linear(x, matrix, bias) for matrix, bias in parts)
    if pools:
        query = tf.nn.max_pool2d(query, 2, 2, "VALID")
    _, side, _, width = query.shape
    query, key, value = (tf.reshape(part, (count**2, -1, width)) for part in (query, key, value))
    mixed = tf.reshape(attend(query, key, value, width // _HEAD_DEPTH), (count, count, side, -1))
    return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), (1, count * side, count * side, width))
