"""Wraps the distances as Keras losses between targets (B, n, 3) and predictions (B, m, 3)."""

from typing import Any

import keras
import tensorflow as tf

from ssl_net.ops.matching import DEFAULT_TOLERANCE, approx_match_cost, earth_movers_distance
from ssl_net.ops.neighbors import Reduction, chamfer_distance


@keras.saving.register_keras_serializable("ssl_net")
class ChamferLoss(keras.losses.Loss):
    """Computes `chamfer_distance`. `point_reduction` is over points, `reduction` over the batch."""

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
    """Computes `earth_movers_distance` between the target and the predicted cloud."""

    def __init__(self, tolerance: float = DEFAULT_TOLERANCE, **options: Any) -> None:
        super().__init__(**options)
        self.tolerance = tolerance

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return earth_movers_distance(y_true, y_pred, tolerance=self.tolerance)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"tolerance": self.tolerance}


@keras.saving.register_keras_serializable("ssl_net")
class ApproxMatchLoss(keras.losses.Loss):
    """Computes `approx_match_cost` from the target cloud to the predicted one."""

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        return approx_match_cost(y_true, y_pred)
