"""What can be set about a model and its training. `presets.py` fills these in.

Run folders record only the values that differ from the defaults here. So a field may be added,
but a default must never change.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from ssl_net.errors import UserError

CLOUD_POINTS = 2048
SCORED_POINTS = 1024
MOST_MATCHED_POINTS = 2**16  # The limit of the EMD kernels.
MOST_VIEWS = 1000  # Of one model.
SPLITS = ("train", "val", "test")
STAGES = (1, 2, 3)
SHAPENET_CAMERAS, PHOTO_CAMERAS = "shapenet", "photo"
PAPER_MODEL, PLUS_MODEL = "ssl_net", "plus"


@dataclass(frozen=True)
class Architecture:
    """The networks' sizes. The defaults are the paper's."""

    points: int = CLOUD_POINTS  # In a cloud. This and the picture's side follow the data set.
    picture_size: int = 128
    features: int = 512
    # Channels at 128, 64, 32, 16, and 8 or fewer pixels a side.
    image_widths: tuple[int, ...] = (32, 64, 128, 256, 512)
    silhouette_widths: tuple[int, ...] = (32, 64, 128, 256, 512)
    # The pointwise layers before the last, which has `features` channels.
    point_widths: tuple[int, ...] = (64, 128, 128, 256)
    point_decoder_widths: tuple[int, ...] = (256, 256)
    # How many of a cloud's points E_P^1 and E_P^2 read.
    encoded_points: int = CLOUD_POINTS
    # "module:Class" of a Keras layer that stands in for E_I^2's convolutions.
    image_encoder: str = ""

    # Of the above, the `plus` model reads only `features`. It alone reads those below.
    model: str = PAPER_MODEL
    pretrained: bool = True
    looks_at_picture: bool = True
    azimuth_harmonics: int = 12

    def __post_init__(self) -> None:
        if self.image_encoder and self.model != PAPER_MODEL:
            raise UserError(f"--image_encoder does not go with the {self.model} model")


@dataclass(frozen=True)
class Phase:
    """One stretch of training. The defaults are the paper's; `docs/training.md` explains each."""

    name: str
    stage: int
    objective: str
    learns: tuple[str, ...]
    frozen: tuple[str, ...] = ()

    draw: str = "views"
    epochs: int = 0
    steps: int = 0  # Takes the place of `epochs`.
    batch_size: int = 32
    lanes: int = 1
    learning_rate: float = 1e-5
    cosine_decay: bool = False
    muon: bool = False
    weight_decay: float = 1e-5

    squared_chamfer: bool = True
    feature_weight: float = 1.0
    silhouette_weight: float = 1.0
    pose_weight: float = 1.0
    emd_weight: float = 0.0

    labelled_share: float = 1.0  # Of the training models: the others have no cloud and no camera.
    bare_pictures: int = 0  # How many of a batch show those others.

    mirror: bool = False
    recolour: bool = False
    stretch: float = 0.0

    validate_every: int = 1000
    validation_views: int = 2048

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise UserError(f"{self.name}.{name} must be finite and not negative, not {value}")
        for name in ("batch_size", "learning_rate", "validate_every", "validation_views"):
            if not getattr(self, name):
                raise UserError(f"{self.name}.{name} must be above 0")
        if not (self.steps or self.epochs):
            raise UserError(f"{self.name} needs steps or epochs above 0")
        if self.draw not in ("views", "models", "categories"):
            raise UserError(f"{self.name}.draw must be views, models or categories")
        if self.draw == "categories" and not self.steps:
            raise UserError(f"{self.name} draws categories, so it needs steps, not epochs")
        if not 0 < self.labelled_share <= 1:
            raise UserError(f"{self.name}.labelled_share must be above 0 and at most 1")
        if not 1 <= self.lanes <= self.batch_size:
            raise UserError(f"{self.name}.lanes must be from 1 to its batch_size")
        if self.emd_weight and not self.objective.startswith("pose_and_"):
            raise UserError(f"{self.name} has no EMD term; only the plus model's phases do")
        if self.bare_pictures and self.objective != "joint":
            raise UserError(f"{self.name} cannot learn from bare_pictures; only Eq. 8 does")
        if self.bare_pictures >= self.batch_size:
            raise UserError(f"{self.name}.bare_pictures must be fewer than its batch_size")


@dataclass(frozen=True)
class Preset:
    """A model, and the phases that train it, in order."""

    name: str
    architecture: Architecture
    phases: tuple[Phase, ...]


def to_record(settings: Architecture | Phase) -> dict[str, Any]:
    """The values that are not defaults, for JSON."""
    return {
        field.name: getattr(settings, field.name)
        for field in dataclasses.fields(settings)
        if getattr(settings, field.name) != field.default
    }


def from_record(record: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments: JSON has turned their tuples into lists."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in record.items()}
