"""Predicts for many pictures and writes the results. One bad file does not stop the rest."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ssl_net.errors import UserError
from ssl_net.files.atomic import replacing_all, write_json
from ssl_net.files.replacement import digest_of
from ssl_net.inference.outputs import Task, require_free
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.inference.saving import Size
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.masking import Box
from ssl_net.preprocessing.photographs import find_object

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

_AT_ONCE = 16


def predict_all(
    tasks: Sequence[Task],
    predictor: Callable[[], "Predictor"],
    box: Box | None,
    frame: str,
    size: Size | None,
    overwrite: bool,
) -> Iterator[Task | UserError]:
    """Yields each task once its files are written, or else the error that stopped it.

    `predictor` returns the loaded weights. It is not called until an object has been found.
    """
    for start in range(0, len(tasks), _AT_ONCE):
        found: list[tuple[Task, Cutout]] = []
        for task in tasks[start : start + _AT_ONCE]:
            try:
                require_free(task, overwrite)
                found.append((task, _find(task, box)))
            except (UserError, OSError) as error:
                yield _as_user_error(task, error)
        if found:
            result = predictor().reconstruct(cutout for _, cutout in found)
            if frame == "camera":
                _ = result.poses  # With weights that give none, this fails once for all pictures.
            for index, (task, _) in enumerate(found):
                try:
                    with replacing_all(task.outputs) as scratch:
                        _write(task, scratch, predictor(), result[index], frame, size)
                        # Another picture of this batch, or the user, may have taken a name since.
                        require_free(task, overwrite)
                except (UserError, OSError) as error:
                    yield _as_user_error(task, error)
                else:
                    yield task


def _as_user_error(task: Task, error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    return UserError(f"{task.picture}: cannot write {task.cloud} ({error})")


def _find(task: Task, box: Box | None) -> Cutout:
    if task.masks is not None and len(task.masks) != 1:
        raise UserError(f"{task.picture}: --mask holds {len(task.masks)} masks of that name, not 1")
    return find_object(task.picture, task.masks[0] if task.masks else None, box)


def _write(
    task: Task,
    scratch: Mapping[Path, Path],
    predictor: "Predictor",
    result: Reconstruction,
    frame: str,
    size: Size | None,
) -> None:
    """Writes the task's files to their scratch paths, from a batch of one."""
    if task.preview:
        from ssl_net.inference.preview import write_preview

        write_preview(scratch[task.preview], task.picture, predictor, result, task.is_mesh)
    transform = result.save(scratch[task.cloud], task.is_mesh, size, frame)
    record = {
        "weights": predictor.description,
        "picture": os.path.realpath(task.picture),
        "box": result.boxes[0].tolist(),
        "frame": frame,
        "mesh": task.is_mesh,
        "transform": transform.tolist(),
        "rotation": None if result.rotations is None else result.rotations[0].tolist(),
        "translation": None if result.translations is None else result.translations[0].tolist(),
        "digests": [digest_of(scratch[path]) for path in (task.cloud, task.preview) if path],
    }
    write_json(scratch[task.record], record)
