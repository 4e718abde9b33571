"""The tf.data pipeline from a store to the networks' inputs."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net import seeds
from ssl_net.data import augmentation
from ssl_net.data.order import TrainingOrder
from ssl_net.data.store import Store
from ssl_net.geometry.camera import INPUT_WINDOW, VIEW_SIZE
from ssl_net.machine import core_count
from ssl_net.settings import CLOUD_POINTS, Phase

Rows = dict[str, np.ndarray]

# Each holds a batch, and more would only wait for Python's lock.
_MOST_READERS = 16
_ROW_SPECS = {
    "views": tf.TensorSpec([None], tf.int64),
    "clouds": tf.TensorSpec([None, CLOUD_POINTS, 3], tf.float32),
    "has_cloud": tf.TensorSpec([None], tf.bool),
    "rotations": tf.TensorSpec([None, 3, 3], tf.float32),
    "translations": tf.TensorSpec([None, 3], tf.float32),
    "focal_lengths": tf.TensorSpec([None], tf.float32),
    "first_points": tf.TensorSpec([None], tf.int32),
    "pixels": tf.TensorSpec([None, VIEW_SIZE, VIEW_SIZE, 4], tf.uint8),
    "windows": tf.TensorSpec([None, 4], tf.float32),
    "colours": tf.TensorSpec([None, 4, 3], tf.float32),
}


class Batch(NamedTuple):
    """B examples. In a batch of clouds alone, the pictures and alphas have no rows."""

    views: tf.Tensor  # (B,): their numbers in the store.
    pictures: tf.Tensor  # (B, 128, 128, 3), from 0 to 1, on black.
    alphas: tf.Tensor  # (B, 128, 128, 1), from 0 to 1.
    clouds: tf.Tensor  # (B, 2048, 3).
    has_cloud: tf.Tensor  # (B,): where it is false, losses leave the cloud and the pose out.
    rotations: tf.Tensor  # (B, 3, 3).
    translations: tf.Tensor  # (B, 3).
    focal_lengths: tf.Tensor  # (B,).
    first_points: tf.Tensor  # (B,): where in the predicted cloud E_P^2 starts to read.

    @property
    def silhouettes(self) -> tf.Tensor:
        """(B, 128, 128, 1), 0 or 1."""
        return tf.cast(self.alphas > 0.5, tf.float32)

    @property
    def cutouts(self) -> tf.Tensor:
        """RGBA (B, 128, 128, 4)."""
        return tf.concat([self.pictures, self.alphas], axis=3)


# XLA makes one pass of what would be a dozen, each over the whole batch.
@tf.function(jit_compile=True, autograph=False)
def network_inputs(views: tf.Tensor, *changes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Pictures and alphas from uint8 RGBA views (B, 137, 137, 4).

    `changes` are the windows and colours of `augmentation.change_views`, if any.
    """
    if changes:
        middle = augmentation.change_views(views, *changes)
    else:
        middle = tf.cast(views[:, INPUT_WINDOW, INPUT_WINDOW], tf.float32)
    rgb, alpha = tf.split(middle, [3, 1], axis=3)
    return rgb * (alpha / 255**2), alpha / 255


def plain_batches(store: Store, views: np.ndarray, batch_size: int) -> Iterator[Batch]:
    """The given views in order, unchanged."""

    def read(index: int) -> Rows:
        return _read(store, views[index * batch_size : (index + 1) * batch_size], True)

    count = -(-len(views) // batch_size)
    return checked(store, _pipeline(read, 0, count, changes_views=False))


def training_batches(
    store: Store,
    phase: Phase,
    seed: int,
    first_step: int,
    has_pictures: bool,
    replicas: Sequence[int] = (0,),
    replica_count: int = 1,
) -> tf.data.Dataset:
    """For each step from `first_step` on, each of `replicas`' share of the global batch.

    An example depends on its step and its place in that batch alone.
    """
    order = TrainingOrder(store, phase, seed)
    shares = np.array_split(np.arange(phase.batch_size), replica_count)

    def read(index: int) -> Rows:
        step, turn = divmod(index, len(replicas))
        share = shares[replicas[turn]]
        rows = _read(store, order.views_at(step)[share], has_pictures)
        rows["has_cloud"] = order.is_labelled[share]
        rng = seeds.stream(seed, "changes", phase.name, step)
        drawn = augmentation.draw_changes(phase, phase.batch_size, has_pictures, rng)
        changes = augmentation.Changes(*(column[share] for column in drawn))
        rows["first_points"] = rng.integers(CLOUD_POINTS, size=phase.batch_size)[share]
        if has_pictures:
            rows["clouds"], rows["rotations"], rows["translations"] = augmentation.change_scenes(
                rows["clouds"], rows["rotations"], rows["translations"], changes
            )
            rows["windows"], rows["colours"] = augmentation.view_windows(changes), changes.colours
        else:
            rows["clouds"] = augmentation.change_clouds(rows["clouds"], changes)
        return rows

    changes_views = has_pictures and bool(phase.mirror or phase.recolour or phase.stretch)
    return _pipeline(read, first_step * len(replicas), order.steps * len(replicas), changes_views)


def checked(store: Store, batches: tf.data.Dataset) -> Generator[Batch, None, None]:
    """Iterates, and blames the store for a row that cannot be read or decoded."""
    try:
        yield from batches
    except (tf.errors.InvalidArgumentError, tf.errors.UnknownError) as error:
        raise store.damaged() from error


def _read(store: Store, views: np.ndarray, has_pictures: bool) -> Rows:
    rotations, translations = store.poses(views)
    return {
        "views": views,
        "clouds": store.clouds(store.models_of(views)),
        "has_cloud": np.ones_like(views, bool),
        "rotations": rotations,
        "translations": translations,
        "focal_lengths": store.focal_lengths(views),
        "first_points": np.zeros_like(views),
        "pixels": store.pictures(views if has_pictures else views[:0]),
        "windows": np.empty((0, 4)),
        "colours": np.empty((0, 4, 3)),
    }


def _pipeline(
    read: Callable[[int], Rows], start: int, stop: int, changes_views: bool
) -> tf.data.Dataset:
    def read_typed(index: np.int64) -> list[np.ndarray]:
        rows = read(int(index))
        return [
            np.asarray(rows[name], spec.dtype.as_numpy_dtype) for name, spec in _ROW_SPECS.items()
        ]

    def assemble(index: tf.Tensor) -> Batch:
        # Python decodes twice as fast as TensorFlow, and holds no lock meanwhile.
        columns = tf.numpy_function(
            read_typed, [index], [spec.dtype for spec in _ROW_SPECS.values()], stateful=False
        )
        rows = {
            name: tf.ensure_shape(column, spec.shape)
            for (name, spec), column in zip(_ROW_SPECS.items(), columns, strict=True)
        }
        changes = (rows["windows"], rows["colours"]) if changes_views else ()
        pictures, alphas = network_inputs(rows["pixels"], *changes)
        return Batch(
            views=rows["views"],
            pictures=pictures,
            alphas=alphas,
            clouds=rows["clouds"],
            has_cloud=rows["has_cloud"],
            rotations=rows["rotations"],
            translations=rows["translations"],
            focal_lengths=rows["focal_lengths"],
            first_points=rows["first_points"],
        )

    # Closing a pipeline can wait up to a minute for the tuner's thread to wake.
    options = tf.data.Options()
    options.autotune.enabled = False
    batches = tf.data.Dataset.range(start, stop).map(assemble, min(core_count(), _MOST_READERS))
    return batches.prefetch(2).with_options(options)
