"""Defines the settings of a model and its training. Each method's `presets.py` fills them in."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

from ssl_net.errors import UserError

CLOUD_POINTS = 2048
SCORED_POINTS = 1024
MOST_MATCHED_POINTS = 2**16  # The limit of the EMD kernels.
MOST_VIEWS = 1000  # The most views that one model may have.
SPLITS = ("train", "val", "test")
STAGES = (1, 2, 3)
SHAPENET_CAMERAS, PHOTO_CAMERAS = "shapenet", "photo"

_NEVER_ZERO = (
    *("batch_size", "learning_rate", "views_per_object"),
    *("validate_every", "validation_views"),
)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The sizes that every model has. A method's subclass adds its own."""

    model: str = "custom"  # The method's name in the registry.
    model_class: str = ""  # A `Reconstructor` of the user's, as "module:Class".
    points: int = CLOUD_POINTS  # Per cloud. This and the picture's side follow the data set.
    picture_size: int = 128
    features: int = 512  # The width of the latent vector.

    def for_data(self, points: int, picture_size: int) -> Self:
        """Returns the architecture for a data set's clouds and pictures."""
        return dataclasses.replace(self, points=points, picture_size=picture_size)

    @property
    def has_own_code(self) -> bool:
        """Whether a network is the user's, and so may hold an op that XLA cannot compile."""
        return bool(self.model_class)


@dataclass(frozen=True)
class Phase:
    """Describes one stretch of training: what learns, by which loss, and for how long.

    `docs/training.md` explains each setting.
    """

    name: str
    stage: int
    objective: str  # One of a method's, or the user's as "module:function".
    learns: tuple[str, ...]
    frozen: tuple[str, ...] = ()

    draw: str = "views"
    epochs: int = 0
    steps: int = 0  # Takes the place of `epochs`.
    batch_size: int = 32
    lanes: int = 1  # The number of micro-batches.
    learning_rate: float = 1e-3
    cosine_decay: bool = False
    muon: bool = False
    weight_decay: float = 0.0

    squared_chamfer: bool = False
    feature_weight: float = 1.0
    silhouette_weight: float = 1.0
    pose_weight: float = 1.0
    emd_weight: float = 0.0
    projection_weight: float = 0.0

    labelled_share: float = 1.0  # The share of training models that have a cloud and a camera.
    bare_pictures: int = 0  # How many of a batch are unlabelled images of the other models.
    views_per_object: int = 1  # How many of those show the same object.

    mirror: bool = False
    recolour: bool = False
    stretch: float = 0.0

    validate_every: int = 1000
    validation_views: int = 2048

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise UserError(f"{self.name}.{name} must be finite and not negative, not {value}")
        for name in _NEVER_ZERO:
            if not getattr(self, name):
                raise UserError(f"{self.name}.{name} must be above 0")
        if self.stage not in STAGES:
            raise UserError(f"{self.name}.stage must be 1, 2 or 3")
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
        if self.bare_pictures >= self.batch_size:
            raise UserError(f"{self.name}.bare_pictures must be fewer than its batch_size")

    @property
    def networks(self) -> tuple[str, ...]:
        """The names of all the networks that the phase uses."""
        return (*self.learns, *self.frozen)


@dataclass(frozen=True)
class Preset:
    """A model, and the phases that train it, in order."""

    name: str
    architecture: Architecture
    phases: tuple[Phase, ...]

    def adjusted(self, every_phase: dict[str, Any], **by_phase: dict[str, Any]) -> "Preset":
        """Returns the preset with new values for all of its phases, and then for the named ones."""
        phases = tuple(
            dataclasses.replace(phase, **{**every_phase, **by_phase.get(phase.name, {})})
            for phase in self.phases
        )
        return dataclasses.replace(self, phases=phases)

    def shortened(self, share: float) -> "Preset":
        """Returns the preset with a share of each phase's steps or epochs, rounded up."""

        def part(length: int) -> int:
            return math.ceil(round(share * length, 6))  # 0.07 * 100 is a little over 7.

        lengths = {p.name: {"steps": part(p.steps), "epochs": part(p.epochs)} for p in self.phases}
        return self.adjusted({}, **lengths)


def from_record(record: dict[str, Any]) -> dict[str, Any]:
    """Returns a constructor's arguments from JSON, which has turned their tuples into lists."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in record.items()}
