"""Predicts for many pictures and writes the results. One bad file does not stop the rest."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing_all, write_json
from ssl_net.files.replacement import digest_of
from ssl_net.inference.confidence import doubts
from ssl_net.inference.outputs import Task, require_free
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.inference.saving import Size
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.masking import Box, Point
from ssl_net.preprocessing.photographs import find_object

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

_AT_ONCE = 16


class Choices(NamedTuple):
    """Holds the flags that apply to every picture."""

    box: Box | None
    point: Point | None
    frame: str
    size: Size | None
    overwrite: bool


class Written(NamedTuple):
    """Names a task whose files are written, and what the user should know of its result."""

    task: Task
    warnings: Sequence[str]


def predict_all(
    tasks: Sequence[Task], predictor: Callable[[], "Predictor"], choices: Choices
) -> Iterator[Written | UserError]:
    """Yields each task once its files are written, or else the error that stopped it.

    `predictor` returns the loaded weights. It is not called until an object has been found.
    """
    for start in range(0, len(tasks), _AT_ONCE):
        found: list[tuple[Task, Cutout]] = []
        for task in tasks[start : start + _AT_ONCE]:
            try:
                require_free(task, choices.overwrite)
                found.append((task, _find(task, choices)))
            except (UserError, OSError) as error:
                yield _as_user_error(task, error)
        if found:
            result = predictor().reconstruct(cutout for _, cutout in found)
            if choices.frame == "camera":
                _ = result.poses  # With weights that give none, this fails once for all pictures.
            for index, (task, cutout) in enumerate(found):
                try:
                    with replacing_all(task.outputs) as scratch:
                        doubted = _write(task, scratch, predictor(), result[index], choices)
                        # Another picture of this batch, or the user, may have taken a name since.
                        require_free(task, choices.overwrite)
                except (UserError, OSError) as error:
                    yield _as_user_error(task, error)
                else:
                    yield Written(task, [*cutout.warnings, *doubted])


def _as_user_error(task: Task, error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    return UserError(f"{task.picture}: cannot write {task.cloud} ({error})")


def _find(task: Task, choices: Choices) -> Cutout:
    if task.masks is not None and len(task.masks) != 1:
        raise UserError(f"{task.picture}: --mask holds {len(task.masks)} masks of that name, not 1")
    mask = task.masks[0] if task.masks else None
    return find_object(task.picture, mask, choices.box, choices.point)


def _write(
    task: Task,
    scratch: Mapping[Path, Path],
    predictor: "Predictor",
    result: Reconstruction,
    choices: Choices,
) -> list[str]:
    """Writes the task's files to their scratch paths from a batch of one, and returns doubts."""
    if task.preview:
        from ssl_net.inference.preview import write_preview

        write_preview(scratch[task.preview], task.picture, predictor, result, task.is_mesh)
    transform = result.save(scratch[task.cloud], task.is_mesh, choices.size, choices.frame)
    confidence = predictor.confidence(result)
    record = {
        "weights": predictor.description,
        "picture": os.path.realpath(task.picture),
        "box": result.boxes[0].tolist(),
        "confidence": None if confidence is None else round(float(confidence[0]), 3),
        "frame": choices.frame,
        "mesh": task.is_mesh,
        "transform": transform.tolist(),
        "rotation": None if result.rotations is None else result.rotations[0].tolist(),
        "translation": None if result.translations is None else result.translations[0].tolist(),
        "digests": [digest_of(scratch[path]) for path in (task.cloud, task.preview) if path],
    }
    write_json(scratch[task.record], record)
    return doubts(confidence)
