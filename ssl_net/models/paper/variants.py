"""The paper's ablation, its controls and the trained baselines, as changes to any preset."""

from dataclasses import replace

from ssl_net.models.method import Phases, Variant, setting
from ssl_net.settings import Phase

LABELLED_SHARE = 0.25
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


def _chamfer_alone(phase: Phase) -> Phase:
    return replace(phase, objective="chamfer", learns=_SHAPE_NETWORKS, frozen=())


def _chamfer_only(phases: Phases) -> Phases:
    return {**_stages(phases, 1), "joint": _chamfer_alone(phases["joint"])}


def _end_to_end(phases: Phases) -> Phases:
    """Returns phases that train by chamfer distance alone.

    The image encoder gets the full model's steps and batches.
    """
    return {name: _chamfer_alone(phases[name]) for name in ("image_to_features", "joint")}


_few_clouds = setting(labelled_share=LABELLED_SHARE)


def _few_clouds_all_pictures(phases: Phases) -> Phases:
    """Returns the few-clouds phases, with the other models' pictures as unlabelled images.

    Each joint step has as many labelled examples as before, and as many unlabelled images again.
    """
    few, size = _few_clouds(phases), phases["joint"].batch_size
    return {
        **few,
        "silhouette_autoencoder": phases["silhouette_autoencoder"],
        "joint": replace(few["joint"], batch_size=2 * size, bare_pictures=size),
    }


VARIANTS = {
    "no_pose_net": Variant("No pose net", _no_pose_net),
    "stage_1": Variant("Stage 1 (3D-LMNet-style)", lambda phases: _stages(phases, 1)),
    "end_to_end": Variant("End to end (PSG-style)", _end_to_end),
    "no_silhouette_loss": Variant("Stage 3 without Eq. 8", _no_silhouette_loss),
    "weak_silhouette_loss": Variant("Eq. 8 at a tenth of its weight", _weak_silhouette_loss),
    "chamfer_only": Variant("Stage 3 with chamfer alone", _chamfer_only),
    "few_clouds": Variant("A quarter of the models", _few_clouds),
    "few_clouds_all_pictures": Variant("A quarter, and all pictures", _few_clouds_all_pictures),
}
