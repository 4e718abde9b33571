"""Finds each object's cloud, pictures, masks and cameras in `<category>/<id>/` folders."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ssl_net.data.sources.source import skipped
from ssl_net.data.sources.split_file import SPLIT_WORDS, match_rows, read_split_file
from ssl_net.data.splits import Name, Splits
from ssl_net.data.store import Problem
from ssl_net.errors import UserError
from ssl_net.files.clouds import SUFFIXES as CLOUD_SUFFIXES
from ssl_net.files.folders import as_name, describe_contents, walk
from ssl_net.files.pictures import PICTURE_SUFFIXES
from ssl_net.settings import MOST_VIEWS

CAMERA_FILE = "cameras.json"
# The stem of the mask of a.jpg: a.mask, a_mask, a-mask or a.jpg.mask.
_MASK = re.compile(r"(.+)[._-]mask", re.IGNORECASE)


class Pair(NamedTuple):
    """The files of one object."""

    name: Name
    cloud: Path | None  # Without one, the pictures are unlabelled images.
    pictures: Sequence[tuple[Path, Path | None]]  # Each with its mask, if it has one.
    cameras: Path | None
    remarks: Sequence[str]  # These name the files that are not used.

    @property
    def folder(self) -> Path:
        """The folder that holds the files."""
        return self.pictures[0][0].parent


class PairFolder(NamedTuple):
    """The objects of a folder. Either all that have a cloud have cameras, or none has."""

    path: Path
    pairs: Sequence[Pair]
    unlabelled: Sequence[Pair]
    splits: Splits
    skipped: Sequence[Problem]

    @property
    def has_cameras(self) -> bool:
        """Whether the pictures come with cameras."""
        return self.pairs[0].cameras is not None

    def __str__(self) -> str:
        pictures = sum(len(pair.pictures) for pair in self.pairs)
        cameras = "with cameras" if self.has_cameras else "without cameras"
        others = f" (objects with no cloud: {len(self.unlabelled)})" * bool(self.unlabelled)
        return f"{len(self.pairs)} clouds and {pictures} pictures {cameras} in {self.path}{others}"


def find_pairs(top: Path, split_file: Path | None, ignore_cameras: bool) -> PairFolder:
    """Lists the objects below `top`, and what is skipped. It opens none of their files."""
    found, problems = _search(top, split_file)
    pairs = [pair for pair in found if pair.cloud]
    unlabelled = [pair._replace(cameras=None) for pair in found if not pair.cloud]
    if not pairs:
        reasons = [f"{p.category}/{p.id} is skipped, as {p.reason}" for p in problems]
        reasons += [f"{'/'.join(pair.name)} has pictures alone" for pair in unlabelled]
        raise UserError(
            f"{top} holds no <category>/<id>/ with one cloud.<ext> and pictures; "
            + (reasons[0] if reasons else f"it has {describe_contents(top)}")
        )
    given: dict[Name, str] = {}
    if split_file:
        given, unmatched = _listed_splits([pair.name for pair in found], split_file)
        if not (pairs := [pair for pair in pairs if pair.name in given]):
            raise UserError(f"{split_file} lists no object that has a cloud")
        reported = {problem[:2] for problem in problems} | {pair.name for pair in unlabelled}
        problems += [problem for problem in unmatched if problem[:2] not in reported]
    # Learning from the pictures of an object that was meant to be held out would flatter a score.
    held_out = {pair.name for pair in unlabelled if given.get(pair.name, "train") != "train"}
    problems += [skipped(name, f"it has no cloud, and is for {given[name]}") for name in held_out]
    unlabelled = [pair for pair in unlabelled if pair.name not in held_out]

    categories = sorted({pair.name[0] for pair in pairs})
    if len(categories) > 1 and all(name.lower() in SPLIT_WORDS for name in categories):
        raise UserError(
            f"{' and '.join(categories)} in {top} would be taken for categories; "
            "name the folders for categories, and give the splits as --split_file"
        )
    if ignore_cameras:
        pairs = [pair._replace(cameras=None) for pair in pairs]
    lacking = [pair for pair in pairs if pair.cameras is None]
    if 0 < len(lacking) < len(pairs):
        raise UserError(
            f"{len(lacking)} of {len(pairs)} objects have no {CAMERA_FILE}, such as "
            f"{'/'.join(lacking[0].name)}; add theirs, or give --ignore_cameras"
        )
    return PairFolder(top, sorted(pairs), sorted(unlabelled), Splits(given), problems)


def _search(top: Path, split_file: Path | None) -> tuple[list[Pair], list[Problem]]:
    """Returns the objects, and a problem for each folder or stray file that gives none."""
    pairs, problems = [], []
    for folder, folders, files in walk(top):
        parts = [as_name(part) for part in folder.relative_to(top).parts]
        paths = [folder / name for name in files]
        if len(parts) < 2:
            problems += [
                skipped((parts[0] if parts else ".", as_name(path.name)), "it is in no <id> folder")
                for path in paths
                if path.suffix.lower() in (*PICTURE_SUFFIXES, *CLOUD_SUFFIXES)
                and not (split_file and path.resolve() == split_file.resolve())
            ]
            continue
        try:
            pairs.append(_pair_of((parts[0], parts[1]), paths, folders))
        except UserError as error:
            problems.append(skipped((parts[0], parts[1]), str(error)))
        folders.clear()
    return pairs, problems


def _pair_of(name: Name, paths: Sequence[Path], folders: Sequence[str]) -> Pair:
    """Sorts the files of one object's folder by their role."""
    # Any other file named cloud, such as cloud.mtl or cloud.png, is a mesh's material or texture.
    named_cloud = [path for path in paths if path.stem.lower() == "cloud"]
    clouds = [path for path in named_cloud if path.suffix.lower() in CLOUD_SUFFIXES]
    images = [p for p in paths if p.suffix.lower() in PICTURE_SUFFIXES and p not in named_cloud]
    masks = {match[1]: path for path in images if (match := _MASK.fullmatch(path.stem))}
    pictures = [
        (path, masks.get(path.name) or masks.get(path.stem))
        for path in images
        if not _MASK.fullmatch(path.stem)
    ][:MOST_VIEWS]
    cameras = next((path for path in paths if path.name.lower() == CAMERA_FILE), None)

    used = {*clouds, cameras, *(path for both in pictures for path in both)}
    unused = [path.name for path in paths if path not in used] + [f"{each}/" for each in folders]
    others = f"; not used: {', '.join(map(as_name, unused))}" if unused else ""
    if len(clouds) > 1:
        raise UserError(f"it has {' and '.join(path.name for path in clouds)}; keep one")
    may_hold_cloud = named_cloud or any(p.suffix.lower() in CLOUD_SUFFIXES for p in paths)
    if may_hold_cloud and not clouds:
        raise UserError(f"it has no cloud.<ext> in a format that can be read{others}")
    if not pictures:
        raise UserError(f"it has no pictures{' beside its cloud' * len(clouds)}{others}")
    remarks = [others.removeprefix("; ")] if unused else []
    return Pair(name, next(iter(clouds), None), pictures, cameras, remarks)


def _listed_splits(names: Sequence[Name], path: Path) -> tuple[dict[Name, str], list[Problem]]:
    """Returns the splits that a file gives, and a problem for each object or row left over."""
    listed = read_split_file(path)
    rows = match_rows(names, listed)
    if not rows:
        raise UserError(f"{path} lists none of the objects found, such as {'/'.join(names[0])}")
    problems = [skipped(name, f"it is not in {path}") for name in names if name not in rows]
    for row in listed.keys() - set(rows.values()):
        problems.append(skipped(row, f"it is in {path}, but has no usable folder"))
    return {name: listed[row] for name, row in rows.items()}, problems
