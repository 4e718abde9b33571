"""Converts DINOv2 or a part of SAM for LiteRT. It runs as a program: CHECKPOINT PART SIDE OUT."""

import sys
from pathlib import Path

import safetensors.numpy

from ssl_net import lite
from ssl_net.segmentation.dino import describe
from ssl_net.segmentation.image_encoder import encode
from ssl_net.segmentation.layers import Weights
from ssl_net.segmentation.mask_decoder import decode


def convert_part(checkpoint: str, part: str, side: int) -> bytes:
    """Returns the model of `dino`, SAM's `encoder`, or its decoder for a `click` or a `box`."""
    weights = Weights(safetensors.numpy.load_file(checkpoint))
    if network := {"dino": describe, "encoder": encode}.get(part):
        return lite.convert(lambda picture: network(weights, picture), picture=(1, side, side, 3))
    return lite.convert(
        lambda fine, middle, coarse, prompt: decode(weights, fine, middle, coarse, prompt),
        fine=(1, side // 4, side // 4, 32),
        middle=(1, side // 8, side // 8, 64),
        coarse=(1, side // 16, side // 16, 256),
        prompt=(1 if part == "click" else 2, 2),
    )


if __name__ == "__main__":
    Path(sys.argv[4]).write_bytes(convert_part(sys.argv[1], sys.argv[2], int(sys.argv[3])))
