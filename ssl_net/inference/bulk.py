"""Predicts for many pictures and writes the results. One bad file does not stop the rest."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from ssl_net.errors import UserError
from ssl_net.files.atomic import write_json
from ssl_net.files.cloud_writer import write_cloud
from ssl_net.inference.outputs import Task, digest_of, require_free
from ssl_net.inference.reconstruction import Reconstruction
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
    overwrite: bool,
) -> Iterator[Task | UserError]:
    """Each task once it is written, or why not. `predictor` is called once there is an object."""
    for start in range(0, len(tasks), _AT_ONCE):
        found: list[tuple[Task, Cutout]] = []
        for task in tasks[start : start + _AT_ONCE]:
            try:
                require_free(task, overwrite)
                found.append((task, _find(task, box)))
            except UserError as error:
                yield error
        if found:
            result = predictor().reconstruct(cutout for _, cutout in found)
            for index, (task, _) in enumerate(found):
                _write(task, predictor(), result[index], frame)
                yield task


def _find(task: Task, box: Box | None) -> Cutout:
    if task.masks is not None and len(task.masks) != 1:
        raise UserError(f"{task.picture}: --mask holds {len(task.masks)} masks of that name, not 1")
    return find_object(task.picture, task.masks[0] if task.masks else None, box)


def _write(task: Task, predictor: "Predictor", result: Reconstruction, frame: str) -> None:
    """`result` is a batch of one."""
    (points,) = result.camera_points if frame == "camera" else result.points
    if task.preview:
        from ssl_net.inference.preview import write_preview

        write_preview(task.preview, task.picture, predictor, result)
    write_cloud(task.cloud, points, None if result.colours is None else result.colours[0])
    record = {
        "weights": predictor.description,
        "picture": str(task.picture.resolve()),
        "box": result.boxes[0].tolist(),
        "frame": frame,
        "rotation": None if result.rotations is None else result.rotations[0].tolist(),
        "translation": None if result.translations is None else result.translations[0].tolist(),
        "digests": [digest_of(path) for path in (task.cloud, task.preview) if path],
    }
    write_json(task.record, record)
