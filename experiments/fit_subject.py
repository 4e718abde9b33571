"""Fits the weights with which the subject is chosen among SAM's masks, and prints their table.

python experiments/fit_subject.py FOLDER...

Each folder holds pictures `<id>.jpg` with labels `<id>.mask.png`, which are 255 on the subject and
may number other things from 1. `make_scenes.py` writes such a folder. The table belongs in
`ssl_net/segmentation/subject.py`. It decides some of the prompts, so a second fit differs a little.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import flags
from PIL import Image
from scipy import ndimage, optimize, special

import _environment  # noqa: F401
from ssl_net import seeds
from ssl_net.commands.runner import Command, run_command
from ssl_net.errors import UserError
from ssl_net.segmentation.cues import boxes_of
from ssl_net.segmentation.network import SIDE, Prompt, embed
from ssl_net.segmentation.subject import HINTS, candidates

_FOLDS, _WEIGHT_DECAY = 5, 0.003
_LEAST_AREA = 0.005


class Choice(NamedTuple):
    """Holds the cues (n, k) of the masks on offer for one hint, and their true IoUs (n,)."""

    picture: int
    folder: str
    cues: np.ndarray
    ious: np.ndarray


def hints_for(
    labels: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, Prompt | None, Prompt | None]]:
    """Yields a kind of hint, the mask that it means, the box and the click, from square labels."""
    subject, side = labels == 255, len(labels)
    yield "none", subject, None, None
    others = [labels == n for n in np.unique(labels) if 0 < n < 255]
    others = [mask for mask in others if mask.mean() > _LEAST_AREA]
    for mask in [subject, *others[-1:]]:
        depths = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
        row, column = rng.choice(np.argwhere(depths > depths.max() / 2))
        yield "click", mask, None, ((column + 0.5) / side, (row + 0.5) / side)
        (tight,) = boxes_of(mask[None])
        for looseness in (0.01, 0.12):
            margins = rng.uniform(0, looseness, (2, 2)) * (tight[2:] - tight[:2]) * [[-1], [1]]
            yield "box", mask, tuple((tight + margins.ravel()).clip(0, 1).tolist()), None


def fit(choices: list[Choice]) -> np.ndarray:
    """Returns the weights (k,) under which a softmax over the scores favours the best masks."""
    scale = np.concatenate([choice.cues for choice in choices]).std(axis=0) + 1e-3
    usable = [choice for choice in choices if choice.ious.max() > 0.6]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = _WEIGHT_DECAY * weights @ weights, 2 * _WEIGHT_DECAY * weights
        for *_, cues, ious in usable:
            scores = cues @ (weights / scale)
            rewarded = scores + 15 * (ious - ious.max())
            total += (np.logaddexp.reduce(scores) - np.logaddexp.reduce(rewarded)) / len(usable)
            slope += (
                (special.softmax(scores) - special.softmax(rewarded)) @ cues / scale / len(usable)
            )
        return total, slope

    return optimize.minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale


def report(hint: str, choices: list[Choice]) -> None:
    """Prints, for each folder, the IoU under cross-validation beside the best on offer."""
    fits = [fit([c for c in choices if c.picture % _FOLDS != fold]) for fold in range(_FOLDS)]
    for folder in sorted({choice.folder for choice in choices}):
        own = [choice for choice in choices if choice.folder == folder]
        chosen = np.array([c.ious[np.argmax(c.cues @ fits[c.picture % _FOLDS])] for c in own])
        best = np.array([choice.ious.max() for choice in own])
        print(
            f"{hint}, {folder}: mean IoU {chosen.mean():.3f}, {np.mean(chosen >= 0.8):.0%} at 0.8; "
            f"the best on offer {best.mean():.3f}, {np.mean(best >= 0.8):.0%}"
        )


def run(_: flags.FlagValues, *folders: str) -> None:
    paths = [path for folder in folders for path in sorted(Path(folder).glob("*.mask.png"))]
    if len(paths) < 2 * _FOLDS:
        raise UserError(f"the folders hold {len(paths)} files `<id>.mask.png`, which is too few")
    choices: dict[str, list[Choice]] = {hint: [] for hint in HINTS}
    for number, path in enumerate(paths):
        embedding = embed(Image.open(str(path).replace(".mask.png", ".jpg")).convert("RGB"))
        labels = Image.open(path).convert("L").resize((SIDE // 4,) * 2, Image.Resampling.NEAREST)
        for hint, mask, box, click in hints_for(np.asarray(labels), seeds.stream(path.name)):
            found = candidates(embedding, box, click)
            offered = np.isfinite(found.scores)
            shapes, cues = found.logits[offered] > 0, np.stack([*found.cues.values()], 1)[offered]
            ious = (shapes & mask).sum(axis=(1, 2)) / (shapes | mask).sum(axis=(1, 2))
            choices[hint].append(Choice(number, path.parent.name, cues, ious))
    for hint in HINTS:
        report(hint, choices[hint])
    weights = np.transpose([fit(choices[hint]) for hint in HINTS]).round(2) + 0.0
    for name, row in zip(found.cues, weights.tolist(), strict=True):
        print(f'    "{name}": {tuple(row)},')


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, lambda _: None, run, ("FOLDER...",)), sys.argv[1:])
