"""The ablations, controls and trained baselines, as changes to any preset's phases.

A phase that a variant leaves alone keeps its key, so runs of different variants share it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ssl_net.errors import UserError
from ssl_net.settings import PAPER_MODEL, PLUS_MODEL, Phase, Preset

Phases = dict[str, Phase]

LABELLED_SHARE = 0.25
_SHAPE_NETWORKS = ("image_encoder", "point_decoder")


class Variant(NamedTuple):
    """Its name in tables, what it does to a preset's phases and sizes, and the models it fits."""

    label: str
    change: Callable[[Phases], Phases] = dict
    models: tuple[str, ...] = (PAPER_MODEL,)
    sizes: Mapping[str, Any] = {}


def _stages(phases: Phases, *stages: int) -> Phases:
    return {name: phase for name, phase in phases.items() if phase.stage in stages}


def _no_pose_net(phases: Phases) -> Phases:
    joint = replace(phases["joint"], objective="chamfer_and_silhouette", learns=_SHAPE_NETWORKS)
    return {**_stages(phases, 1, 2), "joint": joint}


def _no_silhouette_loss(phases: Phases) -> Phases:
    joint = replace(phases["joint"], objective="chamfer_and_pose", frozen=())
    return {**_stages(phases, 1, 3), "joint": joint}


def _weak_silhouette_loss(phases: Phases) -> Phases:
    joint = phases["joint"]
    return {**phases, "joint": replace(joint, silhouette_weight=joint.silhouette_weight / 10)}


def _chamfer_alone(phase: Phase) -> Phase:
    return replace(phase, objective="chamfer", learns=_SHAPE_NETWORKS, frozen=())


def _chamfer_only(phases: Phases) -> Phases:
    return {**_stages(phases, 1), "joint": _chamfer_alone(phases["joint"])}


def _end_to_end(phases: Phases) -> Phases:
    """The image encoder gets the full model's steps and batches."""
    return {name: _chamfer_alone(phases[name]) for name in ("image_to_features", "joint")}


def _with(**values: Any) -> Callable[[Phases], Phases]:
    return lambda phases: {name: replace(phase, **values) for name, phase in phases.items()}


_few_clouds = _with(labelled_share=LABELLED_SHARE)


def _few_clouds_all_pictures(phases: Phases) -> Phases:
    """Each step has as many labelled examples as before, and as many bare pictures again."""
    few, size = _few_clouds(phases), phases["joint"].batch_size
    return {
        **few,
        "silhouette_autoencoder": phases["silhouette_autoencoder"],
        "joint": replace(few["joint"], batch_size=2 * size, bare_pictures=size),
    }


def _fine_tune(phases: Phases) -> Phases:
    """For weights that are good already: short and gentle, so that they forget little."""
    joint = phases["joint"]
    gentle = replace(joint, steps=600, learning_rate=joint.learning_rate / 10, validate_every=100)
    return {"joint": gentle}


_PLUS = (PLUS_MODEL,)

VARIANTS = {
    "full": Variant("Full model", models=(PAPER_MODEL, PLUS_MODEL)),
    "no_pose_net": Variant("No pose net", _no_pose_net),
    "stage_1": Variant("Stage 1 (3D-LMNet-style)", lambda phases: _stages(phases, 1)),
    "end_to_end": Variant("End to end (PSG-style)", _end_to_end),
    "no_silhouette_loss": Variant("Stage 3 without Eq. 8", _no_silhouette_loss),
    "weak_silhouette_loss": Variant("Eq. 8 at a tenth of its weight", _weak_silhouette_loss),
    "chamfer_only": Variant("Stage 3 with chamfer alone", _chamfer_only),
    "few_clouds": Variant("A quarter of the models", _few_clouds),
    "few_clouds_all_pictures": Variant("A quarter, and all pictures", _few_clouds_all_pictures),
    "blind": Variant("No sampled features", models=_PLUS, sizes={"looks_at_picture": False}),
    "one_peak": Variant("One peak of azimuth", models=_PLUS, sizes={"azimuth_harmonics": 1}),
    "no_pretraining": Variant("No pretraining", models=_PLUS, sizes={"pretrained": False}),
    "no_emd": Variant("No EMD term", _with(emd_weight=0.0), _PLUS),
    "fine_tune": Variant("Fine-tuned", _fine_tune, _PLUS),
}


def variant_of(preset: Preset, name: str) -> Preset:
    """The preset `<preset>+<name>`."""
    names = [known for known, kind in VARIANTS.items() if preset.architecture.model in kind.models]
    if name not in names:
        raise UserError(
            f"there is no variant {name!r} of {preset.name}; choose from {', '.join(names)}"
        )
    variant = VARIANTS[name]
    phases = variant.change({phase.name: phase for phase in preset.phases})
    sizes = replace(preset.architecture, **variant.sizes)
    return Preset(f"{preset.name}+{name}", sizes, tuple(phases.values()))


def shortened(preset: Preset, share: float) -> Preset:
    """The preset with that share of each phase's steps or epochs, rounded up."""

    def part(length: int) -> int:
        return math.ceil(round(share * length, 6))  # 0.07 * 100 is a little over 7.

    phases = (replace(p, steps=part(p.steps), epochs=part(p.epochs)) for p in preset.phases)
    return replace(preset, phases=tuple(phases))
