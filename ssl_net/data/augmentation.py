"""Random changes to an example that keep its picture, cloud and pose in agreement."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net.geometry import camera
from ssl_net.geometry.frames import bounding_box
from ssl_net.settings import Phase


class Changes(NamedTuple):
    """What happens to each of B examples."""

    mirrored: np.ndarray  # (B,)
    stretch: np.ndarray  # (B, 3): factors along x, y and z. With a picture, z's is x's.
    colours: np.ndarray  # (B, 4, 3): an affine map of RGB.


def draw_changes(phase: Phase, count: int, has_pictures: bool, rng: np.random.Generator) -> Changes:
    """The changes that the phase asks for; those that it does not ask for change nothing."""
    mirrored = (rng.random(count) < 0.5) & phase.mirror
    stretch = np.exp(rng.uniform(-phase.stretch, phase.stretch, (count, 3)))
    if has_pictures:
        stretch[:, 2] = stretch[:, 0]
    colours = (
        _random_colours(count, rng) if phase.recolour else np.tile(np.eye(4, 3), (count, 1, 1))
    )
    return Changes(mirrored, stretch, colours)


def _random_colours(count: int, rng: np.random.Generator) -> np.ndarray:
    shuffle = np.eye(3)[rng.permuted(np.tile(np.arange(3), (count, 1)), axis=1)]
    saturation = rng.uniform(0, 1.2, (count, 1, 1))
    gain = np.exp(rng.uniform(-0.7, 0.3, (count, 1, 1)) + rng.uniform(-0.25, 0.25, (count, 1, 3)))
    mix = gain * (saturation * shuffle + (1 - saturation) / 3)
    return np.concatenate([mix, rng.uniform(-0.02, 0.08, (count, 1, 3))], axis=1)


def change_clouds(clouds: np.ndarray, changes: Changes) -> np.ndarray:
    """Mirrors and stretches clouds (B, n, 3) that have no picture to agree with."""
    return _scale(clouds, changes.stretch, changes.mirrored)[0]


def change_scenes(
    clouds: np.ndarray, rotations: np.ndarray, translations: np.ndarray, changes: Changes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clouds (B, n, 3), R (B, 3, 3) and t (B, 3) that `change_views`' pictures show.

    A picture made taller shows a taller object from higher up. That is exact for a distant
    camera; at ours, perspective leaves an error of under a pixel on average.
    """
    across, down = changes.stretch[:, 0], changes.stretch[:, 1]
    azimuth, elevation = camera.angles_of(rotations)
    raised = np.arcsin(np.clip(np.sin(elevation) * down / across, -0.99, 0.99))
    height = down * np.cos(elevation) / np.cos(raised)
    clouds, shrink = _scale(clouds, np.column_stack([across, height, across]), changes.mirrored)
    rotations = camera.rotations_at(np.where(changes.mirrored, -azimuth, azimuth), raised)
    return clouds, rotations, translations * shrink


def _scale(
    clouds: np.ndarray, factors: np.ndarray, mirrored: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scaled clouds, brought back to their former diagonal, and the factor (B, 1) that took."""
    sides = bounding_box(clouds)[1][:, 0]
    shrink = (np.linalg.norm(sides, axis=1) / np.linalg.norm(sides * factors, axis=1))[:, None]
    factors = factors * shrink
    factors[mirrored, 2] *= -1  # The front is +x, so left and right lie along z.
    return clouds * factors[:, None].astype(np.float32), shrink


def view_windows(changes: Changes) -> np.ndarray:
    """(B, 4): the top, left, bottom and right of what fills each changed view, from 0 to 1."""
    half_width = 0.5 / changes.stretch[:, 0] * np.where(changes.mirrored, -1, 1)
    half_height = 0.5 / changes.stretch[:, 1]
    return 0.5 + np.column_stack([-half_height, -half_width, half_height, half_width])


def change_views(views: tf.Tensor, windows: tf.Tensor, colours: tf.Tensor) -> tf.Tensor:
    """The middles (B, 128, 128, 4) of RGBA views (B, 137, 137, 4), resampled and recoloured.

    It is `tf.image.crop_and_resize`, which XLA cannot compile, and then a product with `colours`.
    """
    # XLA gathers only whole rows fast, so each pixel is packed into one number and transposed.
    by_column = tf.transpose(tf.bitcast(views, tf.int32), [0, 2, 1])
    resampled = tf.zeros([])
    for columns, column_weights in _neighbours(windows[:, 1], windows[:, 3]):
        by_row = tf.transpose(tf.gather(by_column, columns, batch_dims=1), [0, 2, 1])
        for rows, row_weights in _neighbours(windows[:, 0], windows[:, 2]):
            pixels = tf.bitcast(tf.gather(by_row, rows, batch_dims=1), tf.uint8)
            weights = row_weights[:, :, None] * column_weights[:, None]
            resampled += weights[..., None] * tf.cast(pixels, tf.float32)

    # One product for all four channels, with alpha passed through.
    mix = tf.pad(colours[:, :3], [[0, 0], [0, 1], [0, 1]]) + tf.linalg.diag([0.0, 0.0, 0.0, 1.0])
    offset = 255 * tf.pad(colours[:, None, 3:], [[0, 0], [0, 0], [0, 0], [0, 1]])
    mixed = sum(resampled[..., k, None] * mix[:, None, None, k] for k in range(4))
    return tf.clip_by_value(mixed + offset, 0, 255)


def _neighbours(start: tf.Tensor, end: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
    """Along one axis: the index and the weight (B, 128) of the pixels on each side of a sample."""
    last = camera.VIEW_SIZE - 1.0
    places = (
        start[:, None] * last + (end - start)[:, None] * tf.range(last + 1)[camera.INPUT_WINDOW]
    )
    is_inside = tf.cast((places >= 0) & (places <= last), tf.float32)
    before = tf.clip_by_value(tf.floor(places), 0, last - 1)
    index, share = tf.cast(before, tf.int32), places - before
    return [(index, (1 - share) * is_inside), (index + 1, share * is_inside)]
