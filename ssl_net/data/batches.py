"""The input pipeline: the host reads examples from a store, and the device makes a batch.

Shapes: B examples, n points in a cloud, S pixels in the networks' input, and H in a stored view.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net import seeds
from ssl_net.data import augmentation
from ssl_net.data.order import TrainingOrder
from ssl_net.data.store import Store
from ssl_net.geometry.camera import Viewport
from ssl_net.machine import core_count
from ssl_net.settings import Phase

# A `Batch`'s fields, with uint8 RGBA "pixels" (B, H, H, 4) for its pictures and alphas. Those
# to be augmented also hold the clouds' "factors", and the views' "windows" and "colours".
Examples = dict[str, tf.Tensor]

# Each reader thread holds a batch, and more of them would only wait for the GIL.
_MOST_READERS = 16


class Batch(NamedTuple):
    """Holds B examples. In a batch of clouds alone, the pictures and alphas have no rows."""

    views: tf.Tensor  # (B,): their numbers in the store.
    pictures: tf.Tensor  # (B, S, S, 3), from 0 to 1, on black.
    alphas: tf.Tensor  # (B, S, S, 1), from 0 to 1.
    clouds: tf.Tensor  # (B, n, 3).
    has_cloud: tf.Tensor  # (B,): where it is false, losses leave the cloud and the pose out.
    objects: tf.Tensor  # (B,): equal for pictures of one object that were augmented alike.
    rotations: tf.Tensor  # (B, 3, 3). The three camera fields are labels only if the store has any.
    translations: tf.Tensor  # (B, 3).
    focal_lengths: tf.Tensor  # (B,).
    first_points: tf.Tensor  # (B,): where a loss that reads part of a predicted cloud starts.

    @property
    def silhouettes(self) -> tf.Tensor:
        """The paper's binary images (B, S, S, 1), 0 or 1."""
        return tf.cast(self.alphas > 0.5, tf.float32)

    @property
    def cutouts(self) -> tf.Tensor:
        """The pictures with their alpha, as RGBA (B, S, S, 4)."""
        return tf.concat([self.pictures, self.alphas], axis=3)


# XLA makes one pass of what would be a dozen, each over the whole batch.
@tf.function(jit_compile=True, autograph=False)
def to_batch(examples: Examples) -> Batch:
    """Crops the examples, and augments them if they ask for it."""
    fields = {name: examples[name] for name in Batch._fields if name in examples}
    if "factors" in examples:
        fields["clouds"], fields["translations"] = augmentation.scale_scenes(
            examples["clouds"], examples["translations"], examples["factors"]
        )
    pixels = examples["pixels"]
    if "windows" in examples:
        middle = augmentation.change_views(pixels, examples["windows"], examples["colours"])
    else:
        window = Viewport.of_view(pixels.shape[1]).window
        middle = tf.cast(pixels[:, window, window], tf.float32)
    rgb, alpha = tf.split(middle, [3, 1], axis=3)
    return Batch(pictures=rgb * (alpha / 255**2), alphas=alpha / 255, **fields)


def plain_batches(store: Store, views: np.ndarray, batch_size: int) -> Iterator[Batch]:
    """Yields the given views in order, unchanged."""
    return map(to_batch, plain_examples(store, views, batch_size))


def plain_examples(store: Store, views: np.ndarray, batch_size: int) -> Iterator[Examples]:
    """Yields the given views in order, as `to_batch` takes them."""
    # A last single view joins the batch before it, since oneDNN can be 100 times slower on one.
    parts = np.split(views, range(batch_size, len(views) - (batch_size > 1), batch_size))

    def read(index: int) -> dict[str, np.ndarray]:
        return _read(store, parts[index], True)

    with blaming(store):
        yield from _pipeline(read, tf.data.Dataset.range(len(parts) if len(views) else 0), False)


def training_examples(
    store: Store,
    phase: Phase,
    seed: int,
    first_step: int,
    has_pictures: bool,
    replicas: Sequence[int] = (0,),
    replica_count: int = 1,
) -> tf.data.Dataset:
    """Returns each of `replicas`' share of the global batch, for `first_step` and all later ones.

    An example depends on its step and its place in that batch alone.
    """
    order = TrainingOrder(store, phase, seed)
    shares = np.array_split(np.arange(phase.batch_size), replica_count)

    def read(index: int) -> dict[str, np.ndarray]:
        step, turn = divmod(index, len(replicas))
        share = shares[replicas[turn]]
        rows = _read(store, order.views_at(step)[share], has_pictures)
        rows["has_cloud"], rows["objects"] = order.is_labelled[share], order.objects[share]
        rng = seeds.stream(seed, "changes", phase.name, step)
        drawn = augmentation.draw_changes(phase, phase.batch_size, has_pictures, rng)
        rows["first_points"] = rng.integers(store.points, size=phase.batch_size)[share]
        if not (phase.mirror or phase.recolour or phase.stretch):
            return rows
        # Pictures of one object must go on showing one shape.
        shapes = drawn.mirrored[rows["objects"]], drawn.stretch[rows["objects"]]
        changes = augmentation.Changes(*shapes, drawn.colours[share])
        if has_pictures:
            changes = augmentation.limit_stretch(changes, rows["rotations"], store.has_cameras)
            factors, rotations = augmentation.change_scenes(rows["rotations"], changes)
            windows = augmentation.view_windows(changes)
            changed = {"rotations": rotations, "windows": windows, "colours": changes.colours}
        else:
            factors, changed = augmentation.cloud_factors(changes), {}
        changed["factors"] = factors
        return rows | {name: column.astype(np.float32) for name, column in changed.items()}

    indices = tf.data.Dataset.counter(first_step * len(replicas))
    return _pipeline(read, indices, has_one_size=len({len(shares[r]) for r in replicas}) == 1)


@contextlib.contextmanager
def blaming(store: Store) -> Iterator[None]:
    """Re-raises the store's error about a damaged row, which TensorFlow's feed has wrapped."""
    try:
        yield
    except tf.errors.OpError as error:
        if str(store.damaged()).removeprefix(str(store.path)) in error.message:
            raise store.damaged() from error
        raise


def _read(store: Store, views: np.ndarray, has_pictures: bool) -> dict[str, np.ndarray]:
    rotations, translations = store.poses(views)
    return {
        "views": views,
        "clouds": store.clouds(store.models_of(views)),
        "has_cloud": np.ones_like(views, bool),
        "objects": views,
        "rotations": rotations,
        "translations": translations,
        "focal_lengths": store.focal_lengths(views),
        "first_points": np.zeros_like(views),
        "pixels": store.pictures(views if has_pictures else views[:0]),
    }


def _pipeline(
    read: Callable[[int], dict[str, np.ndarray]], indices: tf.data.Dataset, has_one_size: bool
) -> tf.data.Dataset:
    sample = read(0)

    def read_in_graph(index: tf.Tensor) -> Examples:
        # Python decodes twice as fast as TensorFlow, and holds no lock meanwhile.
        columns = tf.numpy_function(
            lambda index: list(read(int(index)).values()),
            [index],
            [column.dtype for column in sample.values()],
            stateful=False,
        )
        return {
            name: tf.ensure_shape(column, like.shape if has_one_size else (None, *like.shape[1:]))
            for (name, like), column in zip(sample.items(), columns, strict=True)
        }

    # Closing a pipeline can wait up to a minute for the tuner's thread to wake.
    options = tf.data.Options()
    options.autotune.enabled = False
    examples = indices.map(read_in_graph, min(core_count(), _MOST_READERS))
    return examples.prefetch(2).with_options(options)
