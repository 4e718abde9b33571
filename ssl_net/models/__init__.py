"""The registry of methods, each a folder that gives a `Method`. It imports no TensorFlow.

Wherever a preset, a variant, an objective or a model is named, "module:name" names the user's own.
"""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

from ssl_net.errors import UserError
from ssl_net.models import paper, plus
from ssl_net.models.importing import imported, imported_instance, is_import_name
from ssl_net.models.method import Method, Variant, setting
from ssl_net.settings import Architecture, Phase, Preset, from_record

if TYPE_CHECKING:
    from ssl_net.models.base import Objective, Reconstructor

__all__ = ["Architecture", "Phase", "Preset", "Variant", "setting"]

METHODS: dict[str, Method] = {"ssl_net": paper.METHOD, "plus": plus.METHOD}
PRESETS = {preset.name: preset for method in METHODS.values() for preset in method.presets}

UNCHANGED = "full"  # The variant that every preset has.


def default_preset(is_shapenet: bool, has_photo_cameras: bool = False) -> str:
    """Returns the name of the preset for a data set, unless another is asked for."""
    return "plus" if has_photo_cameras else "paper" if is_shapenet else "small"


def find_preset(name: str) -> Preset:
    """Returns the preset of that name, changed in turn by each `+<variant>` after it."""
    name, *variants = name.split("+")
    if is_import_name(name):
        preset = dataclasses.replace(imported_instance(name, Preset), name=name)
    elif name in PRESETS:
        preset = PRESETS[name]
    else:
        raise UserError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return functools.reduce(variant_of, variants, preset)


def find_variant(preset: Preset, name: str) -> Variant:
    """Returns one of the variants of the preset's method, or the user's own."""
    if is_import_name(name):
        return imported_instance(name, Variant)
    method = METHODS.get(preset.architecture.model)
    variants = {UNCHANGED: Variant("Full model"), **(method.variants if method else {})}
    if name not in variants:
        raise UserError(
            f"there is no variant {name!r} of {preset.name}; choose from {', '.join(variants)}"
        )
    return variants[name]


def variant_of(preset: Preset, name: str) -> Preset:
    """Returns the preset `<preset>+<name>`."""
    variant = find_variant(preset, name)
    try:
        phases = variant.change({phase.name: phase for phase in preset.phases})
        sizes = dataclasses.replace(preset.architecture, **variant.sizes)
    except (KeyError, TypeError) as error:
        raise UserError(f"the variant {name} does not fit {preset.name} ({error!r})") from error
    return Preset(f"{preset.name}+{name}", sizes, tuple(phases.values()))


def suited_to(preset: Preset, has_cameras: bool, has_unlabelled: bool) -> Preset:
    """Returns the variant for such data, unless the user has chosen one or the method has none."""
    method = METHODS.get(preset.architecture.model)
    if not method or "+" in preset.name or is_import_name(preset.name):
        return preset
    name = (has_unlabelled and method.with_unlabelled) if has_cameras else method.without_cameras
    return variant_of(preset, name) if name else preset


def architecture_from(record: dict[str, Any]) -> Architecture:
    """Returns the architecture that JSON holds, in its method's own class."""
    method = METHODS.get(record["model"])
    return (method.architecture if method else Architecture)(**from_record(record))


def find_objective(name: str) -> "Objective":
    """Returns one of the methods' objectives, or the user's own, which may be a bare function."""
    from ssl_net.models.base import Objective

    if is_import_name(name):
        found = imported(name, "objective")
        if not (isinstance(found, Objective) or callable(found)):
            raise UserError(f"the objective {name} must be a function or an Objective")
        return found if isinstance(found, Objective) else Objective(found)
    for method in METHODS.values():
        if name in (objectives := imported(method.objectives, "objectives")):
            return objectives[name]
    raise UserError(f"there is no objective {name!r}; name your own as module:function")


def build_model(
    sizes: Architecture, seed: int | None = 0, precision: str = "float32"
) -> "Reconstructor":
    """Returns a new model with its first weights. A seed of None leaves the random state alone."""
    from ssl_net.models.base import Reconstructor

    if not (sizes.model_class or sizes.model in METHODS):
        raise UserError("an architecture of your own needs a model_class, as module:Class")
    name = sizes.model_class or METHODS[sizes.model].model_class
    kind = imported(name, "model")
    if not (isinstance(kind, type) and issubclass(kind, Reconstructor)):
        raise UserError(f"the model {name} must be a subclass of ssl_net.models.base.Reconstructor")
    return kind(sizes, seed, precision)
