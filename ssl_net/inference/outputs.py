"""Chooses the files that each picture's results go to. It does not import TensorFlow."""

import collections
import contextlib
import hashlib
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.errors import UserError
from ssl_net.files.replacement import digest_of, require_replaceable
from ssl_net.files.text import read_json
from ssl_net.inference.saving import FORMATS, holds_mesh
from ssl_net.preprocessing.photographs import PREVIEW_ENDING, pictures_in

PREVIEW_FORMATS = ("png", "html")
# File systems allow names of 255 bytes, and a page's ending is the longest that a stem gets.
_MOST_STEM_BYTES = 255 - len(f"{PREVIEW_ENDING}.html")


class Task(NamedTuple):
    """Names one picture, and the files to write for it."""

    picture: Path
    masks: Sequence[Path] | None  # The masks that might be this picture's, if any were given.
    cloud: Path
    preview: Path | None
    is_named: bool  # Whether the user chose the cloud's name.
    is_mesh: bool = False  # Whether the cloud's file gets a mesh in place of the points.

    @property
    def record(self) -> Path:
        """The JSON file that holds the pose, and the digests of the other files."""
        return self.cloud.with_name(f"{self.cloud.name}.json")

    @property
    def outputs(self) -> list[Path]:
        """Every file to write. The record is last, so it exists only when the others do."""
        return [self.cloud, *filter(None, [self.preview]), self.record]


def plan(
    places: Sequence[Path],
    mask: Path | None,
    out: str,
    form: str | None,
    preview: str | None,
    mesh: bool = False,
) -> list[Task]:
    """Returns a task for each picture in the places. `preview` is a format or a file's name."""
    if form not in (None, *FORMATS):
        raise UserError(f"--format takes {', '.join(FORMATS)}")
    found = (path for place in places for path in pictures_in(place))
    pictures = list({os.path.abspath(path): path for path in found}.values())
    masks = _masks(mask, len(pictures))
    if len(pictures) > 1 and mask:
        mask_files = set(map(os.path.realpath, pictures_in(mask)))
        pictures = [path for path in pictures if os.path.realpath(path) not in mask_files]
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
            holds_mesh(cloud.suffix.lower()[1:], mesh),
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
            if task.is_named or record["picture"] == os.path.realpath(task.picture):
                ours |= {*record["digests"], digest_of(path)}
    require_replaceable(
        task.outputs,
        is_ours=lambda path: digest_of(path) in ours,
        what=f"prediction of {task.picture}",
        overwrite=overwrite,
        inputs=filter(os.path.exists, (task.picture, *(task.masks or ()))),
    )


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
    """Returns the paths below their common folder, with suffixes only where two would clash."""
    paths = [Path(os.path.abspath(picture)) for picture in pictures]
    top = os.path.commonpath([path.parent for path in paths])
    paths = [path.relative_to(top) for path in paths]
    stems = [path.with_suffix("") for path in paths]
    # A suffix that is put back can cause a new clash: x.jpg is also the stem of x.jpg.png.
    while True:
        counts = collections.Counter(map(_folded, stems))
        pairs = zip(paths, stems, strict=True)
        longer = [path if counts[_folded(stem)] > 1 else stem for path, stem in pairs]
        if longer == stems:
            return [stem.with_name(_shortened(stem.name)) for stem in stems]
        stems = longer


def _folded(path: Path) -> str:
    """Returns the same text for paths that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFD", str(path)).casefold()


def _shortened(stem: str) -> str:
    """Returns the stem or, if an ending would not fit after it, its start and a hash."""
    encoded = os.fsencode(stem)
    if len(encoded) <= _MOST_STEM_BYTES:
        return stem
    tag = f"-{hashlib.sha256(encoded).hexdigest()[:8]}"
    return encoded[: _MOST_STEM_BYTES - len(tag)].decode(errors="ignore") + tag


def _preview(cloud: Path, preview: str | None, count: int) -> Path | None:
    if preview is None:
        return None
    if preview in PREVIEW_FORMATS:
        return cloud.with_name(f"{cloud.stem}{PREVIEW_ENDING}.{preview}")
    if count > 1 or Path(preview).suffix.lower()[1:] not in PREVIEW_FORMATS:
        raise UserError("--preview takes png or html or, for one picture, a file that ends so")
    return Path(preview).expanduser()
