"""Defines what a method's folder gives to the registry, without importing TensorFlow."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ssl_net.settings import Architecture, Phase, Preset

Phases = dict[str, Phase]


class Variant(NamedTuple):
    """A change to any of a method's presets, such as an ablation.

    A phase that it leaves alone keeps its key, so runs of different variants can share that phase.
    """

    label: str  # Its name in tables.
    change: Callable[[Phases], Phases] = dict
    sizes: Mapping[str, Any] = {}  # New values for the architecture.


def setting(*names: str, **values: Any) -> Callable[[Phases], Phases]:
    """Returns a variant's change that gives new values to the named phases, or else to all."""

    def change(phases: Phases) -> Phases:
        changed = {name: dataclasses.replace(phases[name], **values) for name in names or phases}
        return phases | changed

    return change


class Method(NamedTuple):
    """A model with its losses, presets and variants.

    The model and the objectives are named as "module:name", so that a command's flags can be
    checked without the seconds that importing TensorFlow takes.
    """

    architecture: type[Architecture]
    model_class: str
    objectives: str  # A dictionary of each `Objective` by name.
    presets: Sequence[Preset]
    variants: Mapping[str, Variant]
    without_cameras: str | None = None  # The variant for data with no cameras, if there is one.
    with_unlabelled: str | None = None  # The one that learns from pictures with no cloud, likewise.
