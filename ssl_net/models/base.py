"""What every model is: pictures in, and points and a pose out."""

from collections.abc import Iterable
from typing import NamedTuple

import keras
import tensorflow as tf

from ssl_net import seeds
from ssl_net.settings import Architecture


class Prediction(NamedTuple):
    """Points (B, 2048, 3) in the object's frame, and the camera's R (B, 3, 3) and t (B, 3)."""

    points: tf.Tensor
    rotations: tf.Tensor
    translations: tf.Tensor


class Reconstructor(keras.Model):
    """Maps RGBA pictures (B, 128, 128, 4), from 0 to 1 and on black, to a `Prediction`.

    Its layers are named networks, which phases train and save one by one. A `seed` replaces the
    process's random state, and None leaves it alone.
    """

    def __init__(self, sizes: Architecture, seed: int | None, precision: str) -> None:
        super().__init__(name=sizes.model)
        self.sizes, self.precision, self._seed = sizes, precision, seed

    def seed_for(self, network: str) -> None:
        """A seed each, so that changing one network leaves the others' first weights alone."""
        if self._seed is not None:
            own_seed = seeds.stream(self._seed, "weights", network).integers(2**31)
            keras.utils.set_random_seed(int(own_seed))

    def load_pretrained(self) -> None:
        """Fetches the weights, if any, that a new run starts from."""

    def variables_of(
        self, networks: Iterable[str] | None = None
    ) -> dict[str, list[keras.Variable]]:
        """Every variable of the named networks, by default all, batch-norm statistics included."""
        names = (network.name for network in self.layers) if networks is None else networks
        return {name: self.get_layer(name).variables for name in names}
