"""Defines what every method's model and losses must provide."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from ssl_net import seeds
from ssl_net.settings import Architecture, Phase


class Prediction(NamedTuple):
    """Points (B, n, 3) in the object's frame, and perhaps the camera's R (B, 3, 3) and t (B, 3)."""

    points: tf.Tensor
    rotations: tf.Tensor
    translations: tf.Tensor

    @classmethod
    def without_pose(cls, points: tf.Tensor) -> "Prediction":
        """Returns the answer of a model that has no `pose_layer`. Its pose is never reported."""
        count = tf.shape(points)[0]
        return cls(points, tf.eye(3, batch_shape=[count]), tf.zeros([count, 3]))


class Reconstructor(keras.Model):
    """Maps RGBA pictures (B, S, S, 4), from 0 to 1 and on black, to a `Prediction`.

    Its layers are named networks, which phases train and save one by one. Its pose counts once a
    network named `pose_layer` has been trained.

    Args:
        sizes: The architecture.
        seed: It replaces the process's random state, unless it is None.
        precision: The Keras dtype policy for the layers that can compute in less than float32.
    """

    def __init__(self, sizes: Architecture, seed: int | None, precision: str) -> None:
        super().__init__(name=sizes.model)
        self.sizes, self.precision, self._seed = sizes, precision, seed
        self.seed_for("model")

    def seed_for(self, network: str) -> None:
        """Seeds one network, so that changing it leaves the others' first weights alone."""
        if self._seed is not None:
            own_seed = seeds.stream(self._seed, "weights", network).integers(2**31)
            keras.utils.set_random_seed(int(own_seed))

    def load_pretrained(self) -> None:
        """Fetches the weights, if any, that a new run starts from."""

    def settings_of(self, network: str) -> list:
        """Returns the settings that change what a network computes, beside its weights' shapes."""
        return [vars(self.sizes)]

    def code_of(self, network: str) -> list:
        """Returns the functions that made a network, where its layers' classes do not show them."""
        return []

    def variables_of(
        self, networks: Iterable[str] | None = None
    ) -> dict[str, list[keras.Variable]]:
        """Returns every variable of the named networks, by default all, with batch-norm's."""
        names = (network.name for network in self.layers) if networks is None else networks
        return {name: self.get_layer(name).variables for name in names}


class Outcome(NamedTuple):
    """The loss (B,), its unweighted terms (B,), and whatever was predicted on the way."""

    loss: tf.Tensor
    terms: dict[str, tf.Tensor]
    points: tf.Tensor | None = None
    silhouettes: tf.Tensor | None = None
    pose: tuple[tf.Tensor, tf.Tensor] | None = None


class Objective(NamedTuple):
    """Says what a phase computes, and what it needs of the data."""

    # It takes the model, the phase, a `data.batches.Batch`, and whether this is training.
    compute: Callable[[Any, Phase, Any, bool], Outcome]
    # The validation metric whose lowest value picks the checkpoint: "cd", "loss" or a term's name.
    criterion: str = "cd"
    has_pictures: bool = True
    needs_cameras: bool = False
    needs_one_lens: bool = False
    ignores: tuple[str, ...] = ()  # The phase's settings that must be 0, since it has no such term.
