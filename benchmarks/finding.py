"""Scores how well the object is found, or times that beside PyTorch and compares their masks.

python benchmarks/finding.py FOLDER [--peer=PYTHON]

FOLDER holds pictures `<id>.jpg`, each with its subject's mask `<id>.mask.png`. A refusal scores 0.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from PIL import Image
from scipy import ndimage

from ssl_net.commands.runner import Command, run_command
from ssl_net.errors import UserError
from ssl_net.files.pictures import read_picture
from ssl_net.files.tables import format_rows
from ssl_net.machine import core_count
from ssl_net.preprocessing.masking import box_of, cropped, resized_mask, silhouettes_of
from ssl_net.preprocessing.photographs import find_object
from ssl_net.segmentation.checkpoint import ModelUnavailable
from ssl_net.segmentation.network import SIDE, Prompt, embed
from ssl_net.segmentation.subject import SURVEY

_LARGE, _TIMED = (4000, 3000), 5


def iou(picture: Path, target: np.ndarray, **hint: Any) -> float:
    """Returns the IoU of what is found in the picture with the true mask (H, W)."""
    try:
        cutout = find_object(picture, **hint)
    except ModelUnavailable:
        raise
    except UserError:
        return 0
    found = np.zeros_like(target)
    part = cropped(found, cutout.box)
    part[:] = resized_mask(silhouettes_of(cutout.picture), *part.shape[::-1])
    return (found & target).sum() / (found | target).sum()


def score(pictures: Sequence[Path]) -> None:
    """Prints the IoUs with no hint, with a click on the innermost pixel, and with the true box."""
    rows = []
    for picture in pictures:
        target = read_picture(picture.with_suffix(".mask.png"))[..., 0] > 127
        depths = ndimage.distance_transform_edt(np.pad(target, 1))[1:-1, 1:-1]
        innermost = np.unravel_index(depths.argmax(), depths.shape)[::-1]
        hints: list[dict] = [{}, {"point": innermost}, {"box": box_of(target)}]
        rows.append([iou(picture, target, **hint) for hint in hints])
        print(picture.name, *(f"{value:.3f}" for value in rows[-1]), file=sys.stderr)
    table = [
        [hint, f"{np.mean(ious >= 0.8):.0%}", f"{ious.mean():.3f}"]
        for hint, ious in zip(("none", "click", "box"), np.transpose(rows), strict=True)
    ]
    print(format_rows([["hint", f"IoU ≥ 0.8, of {len(rows)}", "mean IoU"], *table], False))


def seconds(picture: Path, **hint: Any) -> float:
    """Returns the CPU time that finding the object takes."""
    start = time.process_time()
    find_object(picture, **hint)
    return time.process_time() - start


def ask_peer(python: str, picture: Path, side: int, prompts: Sequence[Prompt]) -> dict:
    """Returns what `finding_peer.py` saves."""
    out = picture.with_suffix(".npz")
    arguments = [picture, side, json.dumps(prompts), core_count(), out]
    script = Path(__file__).with_name("finding_peer.py")
    subprocess.run([python, script, *map(str, arguments)], check=True)
    return dict(np.load(out))


def time_beside(python: str, pictures: Sequence[Path], scratch: Path) -> None:
    """Prints warm times for the pictures as they are and enlarged, and PyTorch's for the latter."""
    find_object(pictures[0])
    small = pictures[1 : 1 + _TIMED]
    large = [scratch / picture.name for picture in small]
    for picture, path in zip(small, large, strict=True):
        Image.open(picture).resize(_LARGE).save(path, quality=92)
    Image.open(small[0]).convert("RGB").resize((SIDE, SIDE)).save(exact := scratch / "exact.png")
    first = [seconds(picture) for picture in small]
    both = [(seconds(path), seconds(path, point=np.divide(_LARGE, 2))) for path in large]
    times = {
        "ours, no hint, as they are": statistics.median(first),
        "ours, no hint, 12 MP": np.median(both, axis=0)[0],
        "ours, a click after that, 12 MP": np.median(both, axis=0)[1],
        "PyTorch at 1024, one click, 12 MP": ask_peer(python, large[0], 1024, SURVEY[:1])[
            "seconds"
        ],
    }
    theirs, ours = ask_peer(python, exact, SIDE, SURVEY), embed(Image.open(exact)).masks(SURVEY)
    times[f"PyTorch at {SIDE}, {len(SURVEY)} prompts, the network alone"] = theirs["seconds"]
    table = [[name, f"{taken:.2f}"] for name, taken in times.items()]
    print(format_rows([["", "CPU seconds"], *table], False))
    # The peer leaves out the first of each prompt's four masks.
    logits = ours.logits.reshape(len(SURVEY), 4, *ours.logits.shape[1:])[:, 1:]
    print(
        f"The logits differ from PyTorch's by at most {abs(logits - theirs['logits']).max():.1e}."
    )


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("peer", None, "A Python with torch and transformers.", flag_values=values)


def run(values: flags.FlagValues, folder: str) -> None:
    if len(pictures := sorted(Path(folder).glob("*.jpg"))) < 2:
        raise UserError(f"{folder} must hold at least two pictures `<id>.jpg`")
    if not values.peer:
        score(pictures)
        return
    with tempfile.TemporaryDirectory() as scratch:
        time_beside(values.peer, pictures, Path(scratch))


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, define, run, ("FOLDER",)), sys.argv[1:])
