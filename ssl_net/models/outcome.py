"""What an objective returns."""

from typing import NamedTuple

import tensorflow as tf


class Outcome(NamedTuple):
    """The loss (B,), its unweighted terms (B,), and whatever was predicted on the way."""

    loss: tf.Tensor
    terms: dict[str, tf.Tensor]
    points: tf.Tensor | None = None
    silhouettes: tf.Tensor | None = None
    pose: tuple[tf.Tensor, tf.Tensor] | None = None
