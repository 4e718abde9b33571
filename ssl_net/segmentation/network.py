"""Runs SAM under LiteRT: the encoder once for a picture, and the decoder once for a prompt."""

import functools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ssl_net import lite
from ssl_net.segmentation.checkpoint import ModelUnavailable, checkpoint_path

# SAM was trained at 1024, which takes four times as long. This side needs no padded windows.
SIDE = 672
_FOLDER = Path(__file__).parent
_SOURCES = ("checkpoint", "conversion", "image_encoder", "layers", "mask_decoder")
_REMEMBERED_PICTURES, _REMEMBERED_PROMPTS = 4, 48
_lock = threading.RLock()

# A click (x, y) or a box (left, top, right, bottom), as shares of the picture's width and height.
Prompt = tuple[float, ...]


class Masks(NamedTuple):
    """Holds masks as logits (n, SIDE/4, SIDE/4), and the IoU (n,) that SAM expects of each."""

    logits: np.ndarray
    predicted_iou: np.ndarray


class Embedding:
    """Holds the features of one picture, and answers prompts about it."""

    def __init__(self, features: dict[str, np.ndarray]) -> None:
        self.features = features
        self._answer = functools.lru_cache(_REMEMBERED_PROMPTS)(
            functools.partial(_decode, features)
        )

    def masks(self, prompts: Sequence[Prompt]) -> Masks:
        """Returns four masks for each prompt, in the prompts' order."""
        return Masks(*map(np.concatenate, zip(*map(self._answer, prompts), strict=True)))


def embed(picture: Image.Image) -> Embedding:
    """Returns the embedding of an RGB picture. The last few pictures are not encoded again."""
    pixels = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2).tobytes()
    with _lock:
        return _encode(pixels)


@functools.lru_cache(_REMEMBERED_PICTURES)
def _encode(pixels: bytes) -> Embedding:
    picture = np.frombuffer(pixels, np.uint8).reshape(1, SIDE, SIDE, 3) / np.float32(255)
    return Embedding(_load("encoder")(picture=picture))


def _decode(features: dict[str, np.ndarray], prompt: Prompt) -> Masks:
    with _lock:
        decoder = _load("click" if len(prompt) == 2 else "box")
    return Masks(**decoder(**features, prompt=np.array(prompt, np.float32).reshape(-1, 2)))


@functools.cache
def _load(part: str) -> lite.LiteFunction:
    key: list[str | Path] = [str(SIDE), *(_FOLDER / f"{name}.py" for name in _SOURCES)]
    return lite.cached(f"sam-{part}", key, lambda: _convert(part))


def _convert(part: str) -> bytes:
    """Converts in another process, which spares this one TensorFlow's memory and messages."""
    checkpoint = checkpoint_path()
    if part == "encoder":
        print("Preparing the segmentation model, which is done only once.", file=sys.stderr)
    settings = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "CUDA_VISIBLE_DEVICES": "-1"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, part)
        program = [sys.executable, "-P", "-m", f"{__package__}.conversion"]
        command = [*program, str(checkpoint), part, str(SIDE), str(out)]
        done = subprocess.run(command, env=settings, capture_output=True, check=False)
        if done.returncode:
            *_, cause = ["", *done.stderr.decode(errors="replace").splitlines()]
            raise ModelUnavailable(
                f"cannot convert the segmentation model (status {done.returncode}: {cause}); "
                "it needs 2 GB of free memory and 200 MB of disk"
            )
        return out.read_bytes()
