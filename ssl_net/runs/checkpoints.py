"""Saves and restores Keras variables through `tf.train.Checkpoint`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from ssl_net.errors import UserError

Groups = Mapping[str, Sequence[keras.Variable]]


def save(prefix: Path, groups: Groups) -> None:
    """Writes the named groups of variables."""
    try:
        _checkpoint(groups).write(str(prefix))
    except tf.errors.OpError as error:
        raise UserError(f"cannot write the checkpoint {prefix}; is the disk full?") from error


def restore(prefix: Path, groups: Groups) -> None:
    """Fills every variable of the groups, or fails. Other groups in the file are left alone."""
    try:
        _checkpoint(groups).read(str(prefix)).expect_partial().assert_existing_objects_matched()
    except (tf.errors.OpError, AssertionError, ValueError, IndexError, RuntimeError) as error:
        raise UserError(
            f"the checkpoint {prefix} is missing, cut off or damaged; "
            "copy it again, or train its stage with --restart"
        ) from error


def _checkpoint(groups: Groups) -> tf.train.Checkpoint:
    # Given a Keras model, Checkpoint silently drops the layers that it holds in lists. So it gets
    # the bare variables, by position: Keras' own names depend on what else the process has built.
    return tf.train.Checkpoint(
        **{name: [variable.value for variable in group] for name, group in groups.items()}
    )
