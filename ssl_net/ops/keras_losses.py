"""The distances as Keras losses: of true clouds (B, n, 3) and predicted ones (B, m, 3)."""

from typing import Any

import keras
import tensorflow as tf

from ssl_net.ops.matching import DEFAULT_TOLERANCE, approx_match_cost, earth_movers_distance
from ssl_net.ops.neighbors import Reduction, chamfer_distance


@keras.saving.register_keras_serializable("ssl_net")
class ChamferLoss(keras.losses.Loss):
    """`chamfer_distance`, with `point_reduction` for its `reduction`: Keras's is over the batch."""

    def __init__(
        self, squared: bool = False, point_reduction: Reduction = "mean", **options: Any
    ) -> None:
        super().__init__(**options)
        self.squared, self.point_reduction = squared, point_reduction

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return chamfer_distance(
            y_true, y_pred, squared=self.squared, reduction=self.point_reduction
        )

    def get_config(self) -> dict[str, Any]:
        own = {"squared": self.squared, "point_reduction": self.point_reduction}
        return super().get_config() | own


@keras.saving.register_keras_serializable("ssl_net")
class EarthMoversLoss(keras.losses.Loss):
    """`earth_movers_distance`."""

    def __init__(self, tolerance: float = DEFAULT_TOLERANCE, **options: Any) -> None:
        super().__init__(**options)
        self.tolerance = tolerance

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return earth_movers_distance(y_true, y_pred, tolerance=self.tolerance)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"tolerance": self.tolerance}


@keras.saving.register_keras_serializable("ssl_net")
class ApproxMatchLoss(keras.losses.Loss):
    """`approx_match_cost`, from the true cloud to the predicted one."""

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return approx_match_cost(y_true, y_pred)
