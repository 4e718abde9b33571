"""Saves and restores Keras variables through `tf.train.Checkpoint`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from ssl_net.errors import UserError

Groups = Mapping[str, Sequence[keras.Variable]]

_DAMAGE = (tf.errors.OpError, AssertionError, ValueError, IndexError, RuntimeError)


def save(prefix: Path, groups: Groups) -> None:
    """Writes the named groups of variables through to the disk, or raises OSError."""
    try:
        _checkpoint(groups).write(str(prefix))
    except tf.errors.OpError as error:
        raise OSError(f"cannot write {prefix}: {error.message.rpartition('; ')[2]}") from error
    for path in prefix.parent.glob(f"{prefix.name}.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def is_whole(prefix: Path) -> bool:
    """Whether every tensor can be read and has its checksum."""
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        for name in reader.get_variable_to_shape_map():
            reader.get_tensor(name)
    except _DAMAGE:
        return False
    return True


def restore(prefix: Path, groups: Groups) -> None:
    """Fills every variable of the groups, or fails. Other groups in the file are left alone."""
    try:
        _checkpoint(groups).read(str(prefix)).expect_partial().assert_existing_objects_matched()
    except _DAMAGE as error:
        raise UserError(
            f"the checkpoint {prefix} is missing, cut off or damaged; "
            "copy it again, or train its stage again, with --restart if no earlier save is whole"
        ) from error


def _checkpoint(groups: Groups) -> tf.train.Checkpoint:
    # Given a Keras model, Checkpoint silently drops the layers that it holds in lists. So it gets
    # the bare variables, by position: Keras' own names depend on what else the process has built.
    return tf.train.Checkpoint(
        **{name: [variable.value for variable in group] for name, group in groups.items()}
    )
