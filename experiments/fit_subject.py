"""Fits the saliency, and then the weights with which the subject is chosen among SAM's masks.

python experiments/fit_subject.py FOLDER...

Each folder holds pictures `<id>.jpg` with labels `<id>.mask.png`, which are 255 on the subject and
may number other things from 1. `make_scenes.py` writes such a folder, and one that is named twice
counts double. The saliency's weights replace the package's. The table that is printed belongs in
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
from ssl_net.segmentation import saliency
from ssl_net.segmentation.cues import boxes_of
from ssl_net.segmentation.network import SIDE, Prompt, embed, saliency_evidence
from ssl_net.segmentation.subject import HINTS, candidates

_FOLDS, _WEIGHT_DECAY = 5, 0.003
_LEAST_AREA = 0.005
_TOKEN_DECAY, _TOKEN_WIDTH, _NEWTON_STEPS = 1e-4, 384, 6


class Choice(NamedTuple):
    """Holds the cues (n, k) of the masks on offer for one hint, and their true IoUs (n,)."""

    fold: int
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


def fit_saliency(examples: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Returns weights (k,), from pairs of evidence (256, k) and the subject's share (256,)."""
    evidence, shares = map(np.concatenate, zip(*examples, strict=True))
    weights = np.zeros(evidence.shape[1], np.float32)
    decay = np.where(np.arange(len(weights)) < _TOKEN_WIDTH, _TOKEN_DECAY, _TOKEN_DECAY / 10)
    for _ in range(_NEWTON_STEPS):
        odds = special.expit(evidence @ weights)
        weighted = evidence * np.sqrt(odds * (1 - odds))[:, None]
        curvature = weighted.T @ weighted / len(odds) + np.diag(decay)
        weights -= np.linalg.solve(
            curvature, (odds - shares) @ evidence / len(odds) + decay * weights
        )
    return weights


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
    fits = [fit([c for c in choices if c.fold != fold]) for fold in range(_FOLDS)]
    for folder in sorted({choice.folder for choice in choices}):
        own = [choice for choice in choices if choice.folder == folder]
        chosen = np.array([c.ious[np.argmax(c.cues @ fits[c.fold])] for c in own])
        best = np.array([choice.ious.max() for choice in own])
        print(
            f"{hint}, {folder}: mean IoU {chosen.mean():.3f}, {np.mean(chosen >= 0.8):.0%} at 0.8; "
            f"the best on offer {best.mean():.3f}, {np.mean(best >= 0.8):.0%}"
        )


def _read(path: Path) -> tuple[Image.Image, np.ndarray]:
    """Returns the picture of a file of labels, and the labels at the size of SAM's masks."""
    labels = Image.open(path).convert("L").resize((SIDE // 4,) * 2, Image.Resampling.NEAREST)
    return Image.open(str(path).replace(".mask.png", ".jpg")).convert("RGB"), np.asarray(labels)


def _saliency_example(picture: Image.Image, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    subject = Image.fromarray(np.float32(labels == 255))
    shares = subject.resize((saliency.PATCHES,) * 2, Image.Resampling.BOX)
    return saliency_evidence(picture), np.asarray(shares).ravel()


def run(_: flags.FlagValues, *folders: str) -> None:
    paths = [path for folder in folders for path in sorted(Path(folder).glob("*.mask.png"))]
    if len(paths) < 2 * _FOLDS:
        raise UserError(f"the folders hold {len(paths)} files `<id>.mask.png`, which is too few")
    # Crops of one photograph, named `<photograph>-<n>`, stay in one fold.
    folds = {path: seeds.stream(path.name.split("-")[0]).integers(_FOLDS) for path in paths}
    examples = {path: _saliency_example(*_read(path)) for path in folds}
    np.save(saliency.WEIGHTS, fit_saliency([examples[path] for path in paths]))
    held_out = [fit_saliency([examples[p] for p in paths if folds[p] != n]) for n in range(_FOLDS)]

    choices: dict[str, list[Choice]] = {hint: [] for hint in HINTS}
    for path, fold in folds.items():
        picture, labels = _read(path)
        embedding = embed(picture)
        # The score must learn to trust the saliency only as far as new pictures bear it out.
        embedding.saliency = saliency.saliency_from(examples[path][0], held_out[fold])
        for hint, mask, box, click in hints_for(labels, seeds.stream(path.name)):
            found = candidates(embedding, box, click)
            offered = np.isfinite(found.scores)
            shapes, cues = found.logits[offered] > 0, np.stack([*found.cues.values()], 1)[offered]
            ious = (shapes & mask).sum(axis=(1, 2)) / (shapes | mask).sum(axis=(1, 2))
            choices[hint] += paths.count(path) * [Choice(int(fold), path.parent.name, cues, ious)]
    for hint in HINTS:
        report(hint, choices[hint])
    weights = np.transpose([fit(choices[hint]) for hint in HINTS]).round(2) + 0.0
    for name, row in zip(found.cues, weights.tolist(), strict=True):
        print(f'    "{name}": {tuple(row)},')


if __name__ == "__main__":
    run_command(sys.argv[0], Command(__doc__, lambda _: None, run, ("FOLDER...",)), sys.argv[1:])
