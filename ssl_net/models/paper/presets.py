"""SSL-Net's presets: the paper's size and two smaller ones. `docs/method.md` gives the reasons."""

from ssl_net.models.paper.sizes import PaperSizes
from ssl_net.settings import Phase, Preset

# Eq. 1's gradient is about this many times that of the unsquared mean.
EQUATION_1_STEEPNESS = 100
# The paper gives no weights for stage 3. These go with the unsquared mean.
_SILHOUETTE_WEIGHT, _POSE_WEIGHT = 0.01, 0.03
# The paper's decay is set against a sum over pixels, since its other losses are sums too.
_SILHOUETTE_DECAY = 1e-5 / 128**2

PAPER = Preset(
    "paper",
    PaperSizes(
        # From the paper: its clouds, and its Table 1.
        points=2048,
        picture_size=128,
        features=512,
        image_widths=(32, 64, 128, 256, 512),
        silhouette_widths=(32, 64, 128, 256, 512),
        # From 3D-LMNet, which the paper builds on.
        point_widths=(64, 128, 128, 256),
        point_decoder_widths=(256, 256),
        encoded_points=2048,
    ),
    # The paper trains its stages for 500, 30 and 30 epochs. Their division among phases is ours.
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
            feature_weight=5e-6,  # The λ of Eq. 6, for which the paper gives no value.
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
            silhouette_weight=EQUATION_1_STEEPNESS * _SILHOUETTE_WEIGHT,
            pose_weight=EQUATION_1_STEEPNESS * _POSE_WEIGHT,
        ),
    ),
).adjusted(
    # From the paper: Adam's settings, the batch, and the squared chamfer distance of Eq. 1.
    {"learning_rate": 1e-5, "weight_decay": 1e-5, "batch_size": 32, "squared_chamfer": True},
    silhouette_autoencoder={"weight_decay": _SILHOUETTE_DECAY},
    cloud_to_silhouette={"weight_decay": _SILHOUETTE_DECAY},
)

SMALL = Preset(
    "small",
    PaperSizes(
        features=512,
        image_widths=(8, 16, 32, 64, 128),
        silhouette_widths=(4, 8, 16, 32, 64),
        point_widths=(32, 64, 64, 128),
        point_decoder_widths=(256, 256),
        encoded_points=512,
    ),
    PAPER.phases,
).adjusted(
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
    silhouette_autoencoder={"steps": 2500, "batch_size": 16, "recolour": False},
    cloud_to_silhouette={"steps": 2500, "batch_size": 16, "learning_rate": 8e-3},
    pose={"steps": 300},
    joint={
        "steps": 8000,
        "learning_rate": 6e-4,
        "silhouette_weight": _SILHOUETTE_WEIGHT,
        "pose_weight": _POSE_WEIGHT,
    },
)

QUICK = Preset(
    "quick",
    PaperSizes(
        features=128,
        image_widths=(4, 8, 16, 32, 64),
        silhouette_widths=(4, 8, 16, 16, 32),
        point_widths=(16, 32, 32, 64),
        point_decoder_widths=(256, 256),
        encoded_points=512,
    ),
    SMALL.phases,
).adjusted(
    {"validate_every": 400, "validation_views": 156, "recolour": False, "stretch": 0.0},
    point_autoencoder={"steps": 800},
    image_to_features={"steps": 1000},
    silhouette_autoencoder={"steps": 600},
    cloud_to_silhouette={"steps": 600},
    pose={"steps": 100},
    joint={"steps": 1100},
)
