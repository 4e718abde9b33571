"""Assembles the `plus` model's networks into one model."""

import tensorflow as tf

from ssl_net.models.base import Prediction, Reconstructor
from ssl_net.models.plus.coarse import CoarseDecoder
from ssl_net.models.plus.crop import crop_to_object
from ssl_net.models.plus.encoder import Encoder, Encoding
from ssl_net.models.plus.presets import PlusSizes
from ssl_net.models.plus.refiner import Refiner
from ssl_net.models.plus.viewpoint import Viewpoint, ViewpointLayer


def box_corners(clouds: tf.Tensor) -> tf.Tensor:
    """Returns the lowest and highest corner (B, 2, 3) of the boxes around clouds (B, n, 3)."""
    columns = tf.transpose(clouds, [0, 2, 1])
    return tf.stack([tf.reduce_min(columns, axis=2), tf.reduce_max(columns, axis=2)], axis=1)


class PlusNet(Reconstructor):
    """Estimates the camera, makes a coarse cloud, and refines it against the picture.

    `precision` is the Keras dtype policy of the hidden layers; coordinates and angles are float32.
    """

    sizes: PlusSizes

    def __init__(self, sizes: PlusSizes, seed: int | None = 0, precision: str = "float32") -> None:
        super().__init__(sizes, seed, precision)
        self.seed_for("image_encoder")
        self.image_encoder = Encoder(sizes.features, sizes.pretrained, precision, "image_encoder")
        self.seed_for("pose_layer")
        self.pose_layer = ViewpointLayer(sizes.features, sizes.azimuth_harmonics, "pose_layer")
        self.seed_for("point_decoder")
        self.point_decoder = CoarseDecoder(sizes.features, precision, "point_decoder")
        self.seed_for("refiner")
        self.refiner = Refiner(sizes.looks_at_picture, sizes.points, precision, "refiner")
        self.built = True

    def load_pretrained(self) -> None:
        if self.sizes.pretrained:
            self.image_encoder.resnet.load_pretrained()

    def settings_of(self, network: str) -> list:
        # Only those that differ from the first release's, whose runs' keys must stay as they are.
        first = vars(PlusSizes(model="", features=512))
        return [{name: value for name, value in vars(self.sizes).items() if value != first[name]}]

    def call(self, pictures: tf.Tensor, training: bool = False) -> Prediction:
        encoding = self.image_encoder(crop_to_object(pictures).pictures)
        viewpoint = self.pose_layer(encoding.code).viewpoint()
        points = self.clouds(encoding, viewpoint)[-1]
        low, high = tf.split(box_corners(points), 2, axis=1)
        points = (points - (low + high) / 2) / tf.norm(high - low, axis=2, keepdims=True)
        return Prediction(points, viewpoint.rotations(), viewpoint.translations())

    def clouds(
        self, encoding: Encoding, viewpoint: Viewpoint, refines: bool = True
    ) -> list[tf.Tensor]:
        """Returns the coarse cloud and each refined one, all (B, n, 3), given the viewpoint."""
        points, context = self.point_decoder(encoding.code, viewpoint)
        refined = self.refiner.call(points, context, encoding, viewpoint) if refines else []
        return [tf.transpose(cloud, [0, 2, 1]) for cloud in (points, *refined)]
