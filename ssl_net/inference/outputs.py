"""Where each picture's results go, so that no file of the user's is lost. No TensorFlow."""

import collections
import contextlib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.errors import UserError
from ssl_net.files.cloud_writer import FORMATS
from ssl_net.files.text import read_json
from ssl_net.preprocessing.photographs import PREVIEW_ENDING, pictures_in

PREVIEW_FORMATS = ("png", "html")


class Task(NamedTuple):
    """One picture, and the files that come of it."""

    picture: Path
    masks: Sequence[Path] | None  # Those that might be its own, if masks were given.
    cloud: Path
    preview: Path | None
    is_named: bool  # Whether the user chose the cloud's name.

    @property
    def record(self) -> Path:
        """Holds the pose, and marks the other files as ours."""
        return self.cloud.with_name(f"{self.cloud.name}.json")

    @property
    def outputs(self) -> list[Path]:
        """All that is written."""
        return [self.cloud, self.record, *filter(None, [self.preview])]


def plan(
    places: Sequence[Path], mask: Path | None, out: str, form: str | None, preview: str | None
) -> list[Task]:
    """A task for each picture in the files and folders. `preview` is a format or a file's name."""
    pictures = list(dict.fromkeys(path for place in places for path in pictures_in(place)))
    masks = _masks(mask, len(pictures))
    if len(pictures) > 1 and mask:
        is_mask = set(map(Path.resolve, pictures_in(mask))).__contains__
        pictures = [path for path in pictures if not is_mask(path.resolve())]
        if not pictures:
            raise UserError("--mask names the pictures' own folder; give the masks a folder apart")

    target = Path(out).expanduser()
    suffix = target.suffix.lower()[1:]
    if is_folder := target.is_dir() or out.endswith(os.sep) or not suffix:
        clouds = [target / f"{stem}.{form or FORMATS[0]}" for stem in _distinct_stems(pictures)]
    elif suffix not in FORMATS or form not in (None, suffix):
        allowed = [form] if form else FORMATS
        raise UserError(f"--out must be a folder, or end in .{', .'.join(allowed)}")
    elif len(pictures) > 1:
        raise UserError(f"--out must be a folder, as there are {len(pictures)} pictures")
    else:
        clouds = [target]
    return [
        Task(
            picture,
            _masks_for(picture, masks),
            cloud,
            _preview(cloud, preview, len(pictures)),
            not is_folder,
        )
        for picture, cloud in zip(pictures, clouds, strict=True)
    ]


def require_free(task: Task, overwrite: bool) -> None:
    """Refuses to replace an input, or any file but an unchanged prediction.

    A name that the user did not choose must also have been predicted from the same picture.
    """
    ours = set()
    # The other formats' records may vouch for the preview.
    for suffix in {task.cloud.suffix, *(f".{form}" for form in FORMATS)}:
        path = task._replace(cloud=task.cloud.with_suffix(suffix)).record
        with contextlib.suppress(OSError, UserError, KeyError, TypeError):
            record = read_json(path)
            if task.is_named or record["picture"] == str(task.picture.resolve()):
                ours |= {*record["digests"], digest_of(path)}
    inputs = [path.resolve() for path in (task.picture, *(task.masks or ()))]
    for path in filter(Path.exists, task.outputs):
        if path.resolve() in inputs:
            raise UserError(f"{path} is an input; write to another file")
        if not overwrite and digest_of(path) not in ours:
            raise UserError(
                f"{path} exists, and is not an unchanged prediction of {task.picture}; "
                "give --overwrite"
            )


def digest_of(path: Path) -> str:
    """What a record notes of each file that was written with it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _masks(mask: Path | None, count: int) -> Path | dict[str, list[Path]] | None:
    if mask is None or not mask.is_dir():
        if mask and count > 1:
            raise UserError(f"--mask must be a folder, as there are {count} pictures")
        return mask
    by_stem = collections.defaultdict(list)
    for path in pictures_in(mask):
        by_stem[path.stem].append(path)
    return by_stem


def _masks_for(picture: Path, masks: Path | dict[str, list[Path]] | None) -> list[Path] | None:
    if not isinstance(masks, dict):
        return [masks] if masks else None
    named = masks[picture.stem] or masks[picture.name]
    # Data sets number the pictures of each category's folder alike.
    return [path for path in named if path.parent.name == picture.parent.name] or named


def _distinct_stems(pictures: Sequence[Path]) -> list[Path]:
    """Their paths below their common folder, with suffixes only where two would clash."""
    paths = [Path(os.path.abspath(picture)) for picture in pictures]
    top = os.path.commonpath([path.parent for path in paths])
    paths = [path.relative_to(top) for path in paths]
    counts = collections.Counter(str(path.with_suffix("")).casefold() for path in paths)
    return [
        path if counts[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix("")
        for path in paths
    ]


def _preview(cloud: Path, preview: str | None, count: int) -> Path | None:
    if preview is None:
        return None
    if preview in PREVIEW_FORMATS:
        return cloud.with_name(f"{cloud.stem}{PREVIEW_ENDING}.{preview}")
    if count > 1 or Path(preview).suffix.lower()[1:] not in PREVIEW_FORMATS:
        raise UserError("--preview takes png or html or, for one picture, a file that ends so")
    return Path(preview).expanduser()
