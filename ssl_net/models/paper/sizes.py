"""The sizes of SSL-Net's networks."""

from dataclasses import dataclass, replace
from typing import Self

from ssl_net.errors import UserError
from ssl_net.settings import Architecture

_LEVELS = 5


@dataclass(frozen=True, kw_only=True)
class PaperSizes(Architecture):
    """The widths of SSL-Net's layers. `presets.py` has the paper's."""

    model: str = "ssl_net"
    # The channels at the whole picture's size, at a half, a quarter and an eighth of it, and below.
    image_widths: tuple[int, ...]
    silhouette_widths: tuple[int, ...]
    # The pointwise layers before the last, which has `features` channels.
    point_widths: tuple[int, ...]
    point_decoder_widths: tuple[int, ...]
    # How many of a cloud's points E_P^1 and E_P^2 read.
    encoded_points: int
    # A Keras layer of the user's, as "module:name", that stands in for E_I^2's convolutions.
    image_encoder: str = ""

    def __post_init__(self) -> None:
        for name in ("image_widths", "silhouette_widths"):
            if len(getattr(self, name)) != _LEVELS:
                raise UserError(f"{name} must be {_LEVELS} numbers, one for each level of Table 1")

    def for_data(self, points: int, picture_size: int) -> Self:
        """Returns the sizes for a data set. Point encoders that read whole clouds still do so."""
        encoded = points if self.encoded_points == self.points else min(self.encoded_points, points)
        return replace(super().for_data(points, picture_size), encoded_points=encoded)

    @property
    def has_own_code(self) -> bool:
        return super().has_own_code or bool(self.image_encoder)
