"""Assembles SSL-Net's networks into one model."""

from collections.abc import Callable

import keras
import tensorflow as tf

from ssl_net.models.base import Prediction, Reconstructor
from ssl_net.models.importing import imported
from ssl_net.models.paper.convolutions import Convolutions
from ssl_net.models.paper.custom_encoder import build_encoder
from ssl_net.models.paper.image_encoder import ImageEncoder
from ssl_net.models.paper.point_decoder import PointDecoder
from ssl_net.models.paper.point_encoder import PointEncoder
from ssl_net.models.paper.pose_layer import PoseLayer, transform
from ssl_net.models.paper.silhouette_decoder import SilhouetteDecoder
from ssl_net.models.paper.sizes import PaperSizes


class SSLNet(Reconstructor):
    """Holds the paper's model, with the networks that only training uses. It reads RGB alone.

    `precision` is the Keras dtype policy of the convolutions; all else is float32.
    """

    sizes: PaperSizes

    def __init__(self, sizes: PaperSizes, seed: int | None = 0, precision: str = "float32") -> None:
        super().__init__(sizes, seed, precision)
        # Two examples build the networks, since oneDNN can be 100 times slower on one.
        cloud = tf.zeros([2, sizes.points, 3])
        features = tf.zeros([2, sizes.features])
        picture = tf.zeros([2, sizes.picture_size, sizes.picture_size, 3])

        def add(name: str, create: Callable[[str], keras.Model], sample: tf.Tensor) -> keras.Model:
            self.seed_for(name)
            network = create(name)
            network(sample)
            return network

        def point_encoder(name: str) -> PointEncoder:
            return PointEncoder((*sizes.point_widths, sizes.features), sizes.encoded_points, name)

        def point_decoder(name: str) -> PointDecoder:
            return PointDecoder(sizes.point_decoder_widths, sizes.points, name)

        def image_encoder(name: str) -> ImageEncoder:
            if sizes.image_encoder:
                return ImageEncoder(build_encoder(sizes), sizes.features, name)
            return ImageEncoder(Convolutions(sizes.image_widths, precision), sizes.features, name)

        def silhouette_encoder(name: str) -> ImageEncoder:
            convolutions = Convolutions(sizes.silhouette_widths, precision)
            return ImageEncoder(convolutions, sizes.features, name)

        def silhouette_decoder(name: str) -> SilhouetteDecoder:
            return SilhouetteDecoder(
                sizes.features, sizes.silhouette_widths, sizes.picture_size, precision, name
            )

        self.point_encoder = add("point_encoder", point_encoder, cloud)
        self.point_decoder = add("point_decoder", point_decoder, features)
        self.image_encoder = add("image_encoder", image_encoder, picture)
        self.silhouette_encoder = add("silhouette_encoder", silhouette_encoder, picture[..., :1])
        self.silhouette_decoder = add("silhouette_decoder", silhouette_decoder, features)
        self.posed_encoder = add("posed_encoder", point_encoder, cloud)
        self.pose_layer = add("pose_layer", PoseLayer, self.image_encoder.trunk(picture))
        self.built = True

    def settings_of(self, network: str) -> list:
        return [self.sizes.encoded_points] if network in ("point_encoder", "posed_encoder") else []

    def code_of(self, network: str) -> list:
        is_own = network == "image_encoder" and self.sizes.image_encoder
        return [imported(self.sizes.image_encoder, "image encoder")] if is_own else []

    def call(self, pictures: tf.Tensor, training: bool = False) -> Prediction:
        trunk = self.image_encoder.trunk(pictures[..., :3], training)
        points = self.point_decoder(self.image_encoder.dense(trunk), training=training)
        return Prediction(points, *self.pose_layer(trunk))

    def recover_silhouettes(self, prediction: Prediction) -> tf.Tensor:
        """Returns silhouettes (B, S, S, 1) of the posed cloud, rendered by E_P^2 and D_I."""
        features = self.posed_encoder(transform(*prediction), training=False)
        return self.silhouette_decoder(features)
