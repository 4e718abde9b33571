"""The paper's ablation, its controls, the baselines and our additions, as changes to any preset."""

import math
from dataclasses import replace

from ssl_net.models.method import Phases, Variant, setting
from ssl_net.models.paper.presets import EQUATION_1_STEEPNESS
from ssl_net.settings import Phase

LABELLED_SHARE = 0.1
# These weights are relative to the unsquared chamfer distance.
_EMD_WEIGHT, _PROJECTION_WEIGHT, _STRONG_SILHOUETTE_WEIGHT = 0.5, 3.0, 0.2
_SHAPE_NETWORKS = ("image_encoder", "point_decoder")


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


def _strong_silhouette_loss(phases: Phases) -> Phases:
    joint = phases["joint"]
    weight = _weight(joint, _STRONG_SILHOUETTE_WEIGHT)
    return {**phases, "joint": replace(joint, silhouette_weight=weight)}


def _chamfer_alone(phase: Phase) -> Phase:
    return replace(phase, objective="chamfer", learns=_SHAPE_NETWORKS, frozen=())


def _chamfer_only(phases: Phases) -> Phases:
    return {**_stages(phases, 1), "joint": _chamfer_alone(phases["joint"])}


def _end_to_end(phases: Phases) -> Phases:
    """Returns phases that train by chamfer distance alone.

    The image encoder gets the full model's steps and batches.
    """
    return {name: _chamfer_alone(phases[name]) for name in ("image_to_features", "joint")}


def _with_emd(phases: Phases) -> Phases:
    joint = phases["joint"]
    return {**phases, "joint": replace(joint, emd_weight=_weight(joint, _EMD_WEIGHT))}


def _weight(phase: Phase, beside_unsquared: float) -> float:
    return beside_unsquared * (EQUATION_1_STEEPNESS if phase.squared_chamfer else 1)


def _self_supervised(joint: Phase) -> Phase:
    """Returns a phase that adds unlabelled images. It follows `joint`, to start with a pose net."""
    labelled, bare = math.ceil(joint.batch_size / 2), math.ceil(0.75 * joint.batch_size)
    return replace(joint, name="self_supervised", batch_size=labelled + bare, bare_pictures=bare)


def _projection(phases: Phases) -> Phases:
    """Returns phases in which a geometric projection takes the place of the learned renderer."""
    phases = _no_silhouette_loss(phases)
    last = _self_supervised(phases["joint"])
    last = replace(last, views_per_object=3, projection_weight=_weight(last, _PROJECTION_WEIGHT))
    return {**phases, last.name: last}


_label_few = setting(labelled_share=LABELLED_SHARE)


def _few_clouds(phases: Phases) -> Phases:
    return _no_silhouette_loss(_label_few(phases))


def _few_clouds_all_pictures(phases: Phases) -> Phases:
    """Returns `_few_clouds`' phases, with stage 2, and then Eq. 8 on every model's pictures."""
    few = _strong_silhouette_loss(_label_few(phases))
    last = _self_supervised(few["joint"])
    every_silhouette = {"silhouette_autoencoder": phases["silhouette_autoencoder"]}
    return few | _few_clouds(phases) | every_silhouette | {last.name: last}


def _few_clouds_projection(phases: Phases) -> Phases:
    return _projection(_label_few(phases))


VARIANTS = {
    "no_pose_net": Variant("No pose net", _no_pose_net),
    "stage_1": Variant("Stage 1 (3D-LMNet-style)", lambda phases: _stages(phases, 1)),
    "end_to_end": Variant("End to end (PSG-style)", _end_to_end),
    "no_silhouette_loss": Variant("Stage 3 without Eq. 8", _no_silhouette_loss),
    "weak_silhouette_loss": Variant("Eq. 8 at a tenth of its weight", _weak_silhouette_loss),
    "strong_silhouette_loss": Variant("Eq. 8 at 20 times its weight", _strong_silhouette_loss),
    "chamfer_only": Variant("Stage 3 with chamfer alone", _chamfer_only),
    "emd": Variant("With approximate matching", _with_emd),
    "projection": Variant("Unlabelled images by projection", _projection),
    "few_clouds": Variant("A tenth of the clouds", _few_clouds),
    "few_clouds_all_pictures": Variant("A tenth, all pictures by Eq. 8", _few_clouds_all_pictures),
    "few_clouds_projection": Variant("A tenth, all pictures by projection", _few_clouds_projection),
}
