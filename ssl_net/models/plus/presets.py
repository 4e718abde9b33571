"""The sizes, the schedule and the variants of the `plus` model."""

from dataclasses import dataclass, replace

from ssl_net.models.method import Phases, Variant, setting
from ssl_net.settings import Architecture, Phase, Preset


@dataclass(frozen=True, kw_only=True)
class PlusSizes(Architecture):
    """The parts of the `plus` model that can be changed."""

    model: str = "plus"
    pretrained: bool = True  # Whether the encoder starts from weights learned on ImageNet.
    looks_at_picture: bool = True  # Whether each point samples the picture's features.
    azimuth_harmonics: int = 12


PLUS = Preset(
    "plus",
    PlusSizes(features=384),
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
).adjusted(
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


def _fine_tune(phases: Phases) -> Phases:
    """Returns a schedule for weights that are good already: short, so that they forget little."""
    joint = phases["joint"]
    gentle = replace(joint, steps=600, learning_rate=joint.learning_rate / 10, validate_every=100)
    return {"joint": gentle}


def _everyday(phases: Phases) -> Phases:
    """Returns the shipped model's second round, for things that have no agreed front."""
    joint = replace(
        phases["joint"],
        objective="pose_and_seen_clouds",
        draw="views",
        steps=4400,
        batch_size=64,
        lanes=2,
        learning_rate=2e-3,
        validate_every=600,
        validation_views=732,
    )
    return {"joint": joint}


VARIANTS = {
    "blind": Variant("No sampled features", sizes={"looks_at_picture": False}),
    "one_peak": Variant("One peak of azimuth", sizes={"azimuth_harmonics": 1}),
    "no_pretraining": Variant("No pretraining", sizes={"pretrained": False}),
    "no_emd": Variant("No EMD term", setting(emd_weight=0.0)),
    "everyday": Variant("In the camera's frame", _everyday),
    "fine_tune": Variant("Fine-tuned", _fine_tune),
}
