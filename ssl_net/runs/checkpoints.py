"""Saves and restores named variables through `tf.train.Checkpoint`.

A variable is stored as `<group>/<position>-<name>`, where a group is a network or the optimizer.
Formats 1 and 2 have only the position.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import keras
import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.models.base import Reconstructor
from ssl_net.models.naming import named_variables

Groups = Mapping[str, Mapping[str, keras.Variable]]

_DAMAGE = (tf.errors.OpError, ValueError, IndexError, RuntimeError)
_KEY = re.compile(r"([^/]+)/(\d+)-?([^/]*)/\.ATTRIBUTES/VARIABLE_VALUE")


def groups_of(model: Reconstructor, networks: Iterable[str] | None = None) -> Groups:
    """Returns the named variables of the given networks, by default all."""
    return {name: named_variables(model.get_layer(name)) for name in model.variables_of(networks)}


def save(prefix: Path, groups: Groups) -> None:
    """Writes the groups through to the disk, or raises OSError."""
    # Given a Keras model, Checkpoint silently drops the layers that it holds in lists.
    content = {
        _plain(group): {
            f"{position}-{_plain(name)}": variable.value
            for position, (name, variable) in enumerate(variables.items())
        }
        for group, variables in groups.items()
    }
    try:
        tf.train.Checkpoint(**content).write(str(prefix))
    except tf.errors.OpError as error:
        raise OSError(f"cannot write {prefix}: {error.message.rpartition('; ')[2]}") from error
    for path in prefix.parent.glob(f"{prefix.name}.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def is_whole(prefix: Path) -> bool:
    """Says whether every tensor can be read and has its checksum."""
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
        reader = tf.train.load_checkpoint(str(prefix))
        shapes = reader.get_variable_to_shape_map()
        stored = sorted(filter(None, map(_KEY.fullmatch, shapes)), key=lambda key: int(key[2]))
        for group, variables in groups.items():
            keys = _keys_for(variables, [key for key in stored if key[1] == _plain(group)])
            if [shapes[key] for key in keys] != [list(v.shape) for v in variables.values()]:
                raise UserError(
                    f"the {group} in {prefix} has other variables than today's code makes; "
                    "undo the change to that code, or train its stage again with --restart"
                )
            for key, variable in zip(keys, variables.values(), strict=True):
                variable.value.assign(reader.get_tensor(key))
    except _DAMAGE as error:
        raise UserError(
            f"the checkpoint {prefix} is missing, cut off or damaged; "
            "copy it again, or train its stage again, with --restart if no earlier save is whole"
        ) from error


def _keys_for(names: Iterable[str], stored: list[re.Match[str]]) -> list[str]:
    """Matches by name, or by position where the file has no names or the code has renamed one."""
    wanted, by_name = list(map(_plain, names)), {key[3]: key[0] for key in stored}
    if sorted(wanted) == sorted(key[3] for key in stored):
        return [by_name[name] for name in wanted]
    return [key[0] for key in stored]


def _plain(name: str) -> str:
    """Returns a name without the characters that a checkpoint would escape."""
    return re.sub(r"[./]", "-", name)
