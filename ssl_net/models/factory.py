"""Makes the model that an architecture names."""

from ssl_net.models.base import Reconstructor
from ssl_net.settings import PLUS_MODEL, Architecture


def build_model(
    sizes: Architecture, seed: int | None = 0, precision: str = "float32"
) -> Reconstructor:
    """Each is imported only when it is wanted: SSL-Net's imports take two seconds."""
    if sizes.model == PLUS_MODEL:
        from ssl_net.models.plus.model import PlusNet

        return PlusNet(sizes, seed, precision)
    from ssl_net.models.paper.model import SSLNet

    return SSLNet(sizes, seed, precision)
