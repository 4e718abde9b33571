"""The named models and schedules. Imports no TensorFlow."""

import dataclasses
from typing import Any

from ssl_net.errors import UserError
from ssl_net.settings import PLUS_MODEL, Architecture, Phase, Preset
from ssl_net.variants import variant_of

PAPER = Preset(
    "paper",
    Architecture(),
    (
        Phase(
            "point_autoencoder",
            stage=1,
            objective="point_autoencoder",
            learns=("point_encoder", "point_decoder"),
            draw="models",
            epochs=500,
        ),
        Phase(
            "image_to_features",
            stage=1,
            objective="image_to_features",
            learns=("image_encoder",),
            frozen=("point_encoder", "point_decoder"),
            draw="models",
            epochs=500,
        ),
        Phase(
            "silhouette_autoencoder",
            stage=2,
            objective="silhouette_autoencoder",
            learns=("silhouette_encoder", "silhouette_decoder"),
            epochs=15,
        ),
        Phase(
            "cloud_to_silhouette",
            stage=2,
            objective="cloud_to_silhouette",
            learns=("posed_encoder",),
            frozen=("image_encoder", "point_decoder", "silhouette_encoder", "silhouette_decoder"),
            epochs=15,
            feature_weight=5e-6,
        ),
        Phase(
            "pose",
            stage=3,
            objective="pose",
            learns=("pose_layer",),
            frozen=("image_encoder",),
            epochs=1,
        ),
        Phase(
            "joint",
            stage=3,
            objective="joint",
            learns=("image_encoder", "point_decoder", "pose_layer"),
            frozen=("posed_encoder", "silhouette_decoder"),
            epochs=29,
            silhouette_weight=80.0,
            pose_weight=3.0,
        ),
    ),
)


def adjusted(preset: Preset, every_phase: dict[str, Any], **by_phase: dict[str, Any]) -> Preset:
    """The preset with new values for all of its phases, and then for the named ones."""
    phases = tuple(
        dataclasses.replace(phase, **{**every_phase, **by_phase.get(phase.name, {})})
        for phase in preset.phases
    )
    return dataclasses.replace(preset, phases=phases)


SMALL = adjusted(
    Preset(
        "small",
        Architecture(
            image_widths=(8, 16, 32, 64, 128),
            silhouette_widths=(4, 8, 16, 32, 64),
            point_widths=(32, 64, 64, 128),
            encoded_points=512,
        ),
        PAPER.phases,
    ),
    {
        "draw": "categories",
        "epochs": 0,
        "learning_rate": 1e-3,
        "cosine_decay": True,
        "weight_decay": 5e-7,
        "squared_chamfer": False,
        "mirror": True,
        "recolour": True,
        "stretch": 0.15,
        "validate_every": 1000,
        "validation_views": 400,
    },
    point_autoencoder={"steps": 3000, "learning_rate": 2e-3, "stretch": 0.3},
    image_to_features={"steps": 3000},
    silhouette_autoencoder={"steps": 4000, "batch_size": 16, "recolour": False},
    cloud_to_silhouette={
        "steps": 6000,
        "batch_size": 16,
        "learning_rate": 8e-3,
    },
    pose={"steps": 300},
    joint={"steps": 8000, "learning_rate": 6e-4, "silhouette_weight": 0.8, "pose_weight": 0.03},
)

QUICK = adjusted(
    Preset(
        "quick",
        dataclasses.replace(
            SMALL.architecture,
            features=128,
            image_widths=(4, 8, 16, 32, 64),
            silhouette_widths=(4, 8, 16, 16, 32),
            point_widths=(16, 32, 32, 64),
        ),
        SMALL.phases,
    ),
    {"validate_every": 400, "validation_views": 156, "recolour": False, "stretch": 0.0},
    point_autoencoder={"steps": 800},
    image_to_features={"steps": 1000},
    silhouette_autoencoder={"steps": 600},
    cloud_to_silhouette={"steps": 600},
    pose={"steps": 100},
    joint={"steps": 1100, "silhouette_weight": 0.2},
)

PLUS = adjusted(
    Preset(
        "plus",
        Architecture(model=PLUS_MODEL, features=384),
        (
            Phase(
                "coarse",
                stage=1,
                objective="pose_and_coarse_cloud",
                learns=("image_encoder", "pose_layer", "point_decoder"),
                steps=250,
            ),
            Phase(
                "refine",
                stage=2,
                objective="pose_and_clouds",
                learns=("refiner",),
                frozen=("image_encoder", "pose_layer", "point_decoder"),
                steps=60,
            ),
            Phase(
                "joint",
                stage=3,
                objective="pose_and_clouds",
                learns=("image_encoder", "pose_layer", "point_decoder", "refiner"),
                steps=7200,
            ),
        ),
    ),
    {
        "draw": "categories",
        "batch_size": 48,
        "learning_rate": 2.5e-3,
        "cosine_decay": True,
        "muon": True,
        "weight_decay": 0.0,
        "squared_chamfer": False,
        "pose_weight": 0.015,
        "emd_weight": 0.2,
        "mirror": True,
        "recolour": True,
        "stretch": 0.08,
        "validation_views": 400,
    },
)

PRESETS = {preset.name: preset for preset in (PAPER, SMALL, QUICK, PLUS)}


def default_name(is_shapenet: bool, has_photo_cameras: bool = False) -> str:
    """The preset for a data set, unless another is asked for."""
    if has_photo_cameras:
        return PLUS.name
    return PAPER.name if is_shapenet else SMALL.name


def find_preset(name: str) -> Preset:
    """The preset of that name, which may end in `+<variant>`."""
    name, has_variant, variant = name.partition("+")
    if name not in PRESETS:
        raise UserError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return variant_of(PRESETS[name], variant) if has_variant else PRESETS[name]
