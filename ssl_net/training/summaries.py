"""Writes what TensorBoard shows of a phase."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorboard.plugins.mesh import summary_v2 as mesh_summary

from ssl_net.data.batches import Batch
from ssl_net.geometry.camera import rotations_at
from ssl_net.models.base import Outcome
from ssl_net.runs.phase_folder import PhaseRecord

_SILHOUETTES_SHOWN, _CLOUDS_SHOWN = 6, 3
_TRUE_COLOUR, _PREDICTED_COLOUR = (120, 120, 120), (235, 104, 52)
_SCALAR = {"plugin_data": {"plugin_name": "scalars"}}
_FRAME_BYTES = 16  # The bytes of framing around each event in a file.
# The plugin's own point size is too small to see.
_VIEWER = {"material": {"cls": "PointsMaterial", "size": 0.04}, "camera": {"fov": 30}}
# The viewer looks along -z with y up, where our cameras look along +z with y down.
_FROM_THE_FRONT = np.diag([1, -1, -1]) @ rotations_at(np.radians(40), np.radians(25))


class Summaries:
    """Writes one phase's events, which TensorBoard lists as one run."""

    def __init__(self, folder: Path, data_description: str, saved: PhaseRecord) -> None:
        """Drops the events that came after the saved record, since their steps come again."""
        for path in folder.glob("events.*.v2"):
            _rewind(path, saved)
        self._writer = tf.summary.create_file_writer(str(folder))
        self._note = f"Data: `{data_description}`"
        if not saved.step:
            with self._writer.as_default(step=0):
                tf.summary.text("data", self._note)

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        # All that counts was flushed at the last save, and a full disk has been reported there.
        with contextlib.suppress(tf.errors.OpError):
            self._writer.close()

    def scalars(self, group: str, metrics: Mapping[str, float], step: int) -> None:
        """Adds a point to each metric's curve, under the heading `group`."""
        # One event for all of them, since an op for each would keep a GPU waiting.
        summary = tf.compat.v1.Summary()
        for name, value in metrics.items():
            tensor = {"dtype": tf.float32.as_datatype_enum, "float_val": [value]}
            summary.value.add(tag=f"{group}/{name}", tensor=tensor, metadata=_SCALAR)
        with self._writer.as_default(step):
            tf.summary.experimental.write_raw_pb(summary.SerializeToString())

    def examples(self, batch: Batch, outcome: Outcome, step: int) -> None:
        """Shows the first examples' silhouettes and clouds, as far as the phase predicts them."""
        with self._writer.as_default(step):
            if outcome.silhouettes is not None:
                greys = [
                    tf.image.grayscale_to_rgb(s) for s in (batch.silhouettes, outcome.silhouettes)
                ]
                rows = tf.concat([batch.pictures, *greys], axis=2)[:_SILHOUETTES_SHOWN]
                sheet = tf.concat(tf.unstack(rows), axis=0)[None]
                tf.summary.image("picture_silhouette_recovered", sheet, description=self._note)
            if outcome.points is not None:
                targets = batch.clouds[:, : outcome.points.shape[1]]
                self._clouds(np.stack([targets, outcome.points])[:, :_CLOUDS_SHOWN])

    def _clouds(self, clouds: np.ndarray) -> None:
        """Puts targets and predictions (2, k, n, 3) in one scene, as a browser shows only a few."""
        rows, columns = np.indices(clouds.shape[:2])
        places = np.stack([columns - columns.mean(), 0.5 - rows, 0 * rows], axis=-1)
        vertices = (clouds @ _FROM_THE_FRONT.T + places[:, :, None]).reshape(-1, 3)
        colours = np.repeat([_TRUE_COLOUR, _PREDICTED_COLOUR], len(vertices) // 2, axis=0)
        mesh_summary.mesh(
            "truths_above_predictions",
            tf.constant(vertices[None], tf.float32),
            colors=tf.constant(colours[None], tf.uint8),
            config_dict=_VIEWER,
            description=self._note,
        )


def _rewind(path: Path, saved: PhaseRecord) -> None:
    """Cuts an event file off at the first event that the record does not cover, or a torn one."""
    size = 0
    with contextlib.suppress(tf.errors.DataLossError):
        for content in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
            event = tf.compat.v1.Event.FromString(content)
            is_training = all(value.tag.startswith("train/") for value in event.summary.value)
            last_step = saved.step - (saved.owes_validation and not is_training)
            if event.step > last_step or not saved.step:
                break
            size += len(content) + _FRAME_BYTES
    if size:
        os.truncate(path, size)
    else:
        path.unlink()
