"""Random changes to an example that keep its picture, cloud and pose in agreement."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ssl_net.geometry import camera
from ssl_net.settings import Phase

# From higher or lower than this, a taller picture no longer shows a taller object.
_STEEPEST = np.radians(65)


class Changes(NamedTuple):
    """The augmentation of each of B examples."""

    mirrored: np.ndarray  # (B,)
    stretch: np.ndarray  # (B, 3): factors along x, y and z. With a picture, z's is x's.
    colours: np.ndarray  # (B, 4, 3): an affine map of RGB.


def draw_changes(phase: Phase, count: int, has_pictures: bool, rng: np.random.Generator) -> Changes:
    """Draws the changes that the phase asks for. The others are set so as to change nothing."""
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


def cloud_factors(changes: Changes) -> np.ndarray:
    """Returns factors (B, 3) that mirror and stretch clouds with no picture to agree with."""
    # The front is +x, so left and right lie along z.
    return changes.stretch * np.where(changes.mirrored[:, None], [1, 1, -1], 1)


def limit_stretch(changes: Changes, rotations: np.ndarray, has_cameras: bool) -> Changes:
    """Turns a stretch into a plain zoom wherever its effect on the cloud cannot be told.

    That is so for steep cameras R (B, 3, 3), and for all pictures without cameras. A zoom and a
    mirroring are right for any camera.
    """
    is_unknown = (np.abs(camera.angles_of(rotations)[1]) > _STEEPEST) | (not has_cameras)
    stretch = np.where(is_unknown[:, None], changes.stretch[:, :1], changes.stretch)
    return changes._replace(stretch=stretch)


def change_scenes(rotations: np.ndarray, changes: Changes) -> tuple[np.ndarray, np.ndarray]:
    """Returns the clouds' factors (B, 3) and the R (B, 3, 3) that `change_views`' pictures show.

    A picture made taller shows a taller object from higher up. That is exact for a distant
    camera; at ours, perspective leaves an error of under a pixel on average.
    """
    across, down = changes.stretch[:, 0], changes.stretch[:, 1]
    azimuth, elevation = camera.angles_of(rotations)
    raised = np.arcsin(np.clip(np.sin(elevation) * down / across, -0.99, 0.99))
    height = down * np.cos(elevation) / np.cos(raised)
    is_steep = np.abs(elevation) > _STEEPEST
    raised, height = np.where(is_steep, elevation, raised), np.where(is_steep, down, height)
    factors = cloud_factors(changes._replace(stretch=np.column_stack([across, height, across])))
    return factors, camera.rotations_at(np.where(changes.mirrored, -azimuth, azimuth), raised)


def scale_scenes(
    clouds: tf.Tensor, translations: tf.Tensor, factors: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Scales clouds (B, n, 3) by factors (B, 3), and then them and t (B, 3) to the old diagonal."""
    columns = tf.transpose(clouds, [0, 2, 1])
    sides = tf.reduce_max(columns, axis=2) - tf.reduce_min(columns, axis=2)
    # An object with no cloud has zeros in its place.
    diagonals = tf.norm(sides, axis=1), tf.norm(sides * factors, axis=1)
    shrink = tf.math.divide_no_nan(*diagonals)[:, None]
    return clouds * (factors * shrink)[:, None], translations * shrink


def view_windows(changes: Changes) -> np.ndarray:
    """Returns the top, left, bottom and right (B, 4), from 0 to 1, of each view's new crop."""
    half_width = 0.5 / changes.stretch[:, 0] * np.where(changes.mirrored, -1, 1)
    half_height = 0.5 / changes.stretch[:, 1]
    return 0.5 + np.column_stack([-half_height, -half_width, half_height, half_width])


def change_views(views: tf.Tensor, windows: tf.Tensor, colours: tf.Tensor) -> tf.Tensor:
    """Resamples and recolours stored views (B, H, H, 4) into the networks' inputs (B, S, S, 4).

    It is `tf.image.crop_and_resize`, which XLA cannot compile, and then a product with `colours`.
    """
    viewport = camera.Viewport.of_view(views.shape[1])
    # XLA gathers only whole rows fast, so each pixel is packed into one number and transposed.
    by_column = tf.transpose(tf.bitcast(views, tf.int32), [0, 2, 1])
    resampled = tf.zeros([])
    for columns, column_weights in _neighbours(windows[:, 1], windows[:, 3], viewport):
        by_row = tf.transpose(tf.gather(by_column, columns, batch_dims=1), [0, 2, 1])
        for rows, row_weights in _neighbours(windows[:, 0], windows[:, 2], viewport):
            pixels = tf.bitcast(tf.gather(by_row, rows, batch_dims=1), tf.uint8)
            weights = row_weights[:, :, None] * column_weights[:, None]
            resampled += weights[..., None] * tf.cast(pixels, tf.float32)

    # One product for all four channels, with alpha passed through.
    mix = tf.pad(colours[:, :3], [[0, 0], [0, 1], [0, 1]]) + tf.linalg.diag([0.0, 0.0, 0.0, 1.0])
    offset = 255 * tf.pad(colours[:, None, 3:], [[0, 0], [0, 0], [0, 0], [0, 1]])
    mixed = sum(resampled[..., k, None] * mix[:, None, None, k] for k in range(4))
    return tf.clip_by_value(mixed + offset, 0, 255)


def _neighbours(
    start: tf.Tensor, end: tf.Tensor, viewport: camera.Viewport
) -> list[tuple[tf.Tensor, tf.Tensor]]:
    """Returns the index and weight (B, S) of the pixel on each side of the samples of one axis."""
    last = viewport.view_size - 1.0
    places = start[:, None] * last + (end - start)[:, None] * tf.range(last + 1)[viewport.window]
    is_inside = tf.cast((places >= 0) & (places <= last), tf.float32)
    before = tf.clip_by_value(tf.floor(places), 0, last - 1)
    index, share = tf.cast(before, tf.int32), places - before
    return [(index, (1 - share) * is_inside), (index + 1, share * is_inside)]
