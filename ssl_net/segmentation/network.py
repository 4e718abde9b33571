"""Runs the encoders under LiteRT once for a picture, and SAM's decoder once for a prompt."""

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
from ssl_net.segmentation.checkpoint import DINO, SAM, ModelUnavailable, checkpoint_path
from ssl_net.segmentation.saliency import PATCHES, evidence_of, saliency_from

# SAM was trained at 1024, which takes four times as long. This side needs no padded windows.
SIDE = 672
_DINO_SIDE = 14 * PATCHES
_FOLDER = Path(__file__).parent
_SOURCES = ("checkpoint", "conversion", "dino", "image_encoder", "layers", "mask_decoder")
_REMEMBERED_PICTURES, _REMEMBERED_PROMPTS = 4, 48
_lock = threading.RLock()

# A click (x, y) or a box (left, top, right, bottom), as shares of the picture's width and height.
Prompt = tuple[float, ...]


class Masks(NamedTuple):
    """Holds masks as logits (n, SIDE/4, SIDE/4), and the IoU (n,) that SAM expects of each."""

    logits: np.ndarray
    predicted_iou: np.ndarray


class Embedding:
    """Holds SAM's features of one picture and its saliency (16, 16), and answers prompts."""

    def __init__(self, features: dict[str, np.ndarray], saliency: np.ndarray) -> None:
        self.features, self.saliency = features, saliency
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


def saliency_evidence(picture: Image.Image) -> np.ndarray:
    """Returns what `saliency_from` takes, for an RGB picture."""
    small = picture.resize((_DINO_SIDE, _DINO_SIDE), Image.Resampling.BICUBIC)
    return evidence_of(**_load("dino")(picture=np.asarray(small)[None] / np.float32(255)))


@functools.lru_cache(_REMEMBERED_PICTURES)
def _encode(pixels: bytes) -> Embedding:
    picture = Image.frombytes("RGB", (SIDE, SIDE), pixels)
    features = _load("encoder")(picture=np.asarray(picture)[None] / np.float32(255))
    return Embedding(features, saliency_from(saliency_evidence(picture)))


def _decode(features: dict[str, np.ndarray], prompt: Prompt) -> Masks:
    with _lock:
        decoder = _load("click" if len(prompt) == 2 else "box")
    return Masks(**decoder(**features, prompt=np.array(prompt, np.float32).reshape(-1, 2)))


@functools.cache
def _load(part: str) -> lite.LiteFunction:
    side = _DINO_SIDE if part == "dino" else SIDE
    key: list[str | Path] = [str(side), *(_FOLDER / f"{name}.py" for name in _SOURCES)]
    return lite.cached(f"segmentation-{part}", key, lambda: _convert(part, side))


def _convert(part: str, side: int) -> bytes:
    """Converts in another process, which spares this one TensorFlow's memory and messages."""
    checkpoint = checkpoint_path(DINO if part == "dino" else SAM)
    if part == "encoder":
        print("Preparing the segmentation models, which is done only once.", file=sys.stderr)
    settings = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "CUDA_VISIBLE_DEVICES": "-1"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, part)
        program = [sys.executable, "-P", "-m", f"{__package__}.conversion"]
        command = [*program, str(checkpoint), part, str(side), str(out)]
        done = subprocess.run(command, env=settings, capture_output=True, check=False)
        if done.returncode:
            *_, cause = ["", *done.stderr.decode(errors="replace").splitlines()]
            raise ModelUnavailable(
                f"cannot convert the segmentation model (status {done.returncode}: {cause}); "
                "it needs 2 GB of free memory and 200 MB of disk"
            )
        return out.read_bytes()
