"""Predicts clouds and poses from photographs. With the shipped weights it needs no TensorFlow."""

import collections
import itertools
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ssl_net.errors import UserError
from ssl_net.geometry.silhouettes import covered_by, places_on_object
from ssl_net.inference.confidence import confidence_from, evidence_of
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.inference.shipped_network import ShippedNetwork, is_shipped
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.framing import frame
from ssl_net.preprocessing.masking import Box, Point
from ssl_net.preprocessing.photographs import Image, find_object

if TYPE_CHECKING:
    from ssl_net.inference.keras_network import KerasNetwork

BATCH_SIZE = 16


class Predictor:
    """Holds a run's weights, as `ssl_net.load` returns them. Threads may share one."""

    def __init__(self, run_dir: Path, compiled: bool = True) -> None:
        """Loads the weights. Setting `compiled` costs a second, which many pictures repay."""
        self.network: ShippedNetwork | KerasNetwork
        if is_shipped(run_dir):
            self.network = ShippedNetwork()
        else:
            from ssl_net.inference import keras_network

            self.network = keras_network.KerasNetwork(run_dir, compiled)
        self.description, self.has_pose = self.network.description, self.network.has_pose
        self.picture_size = self.network.picture_size

    def predict(
        self,
        images: Image | Iterable[Image],
        masks: Sequence[Image | None] | None = None,
        boxes: Sequence[Box | None] | None = None,
        points: Sequence[Point | None] | None = None,
    ) -> Reconstruction:
        """Finds the object in each picture, crops and scales it, and reconstructs it.

        Args:
            images: Paths, or uint8 pictures (H, W, 4), (H, W, 3) or (H, W) of any sizes, or one
                array (B, H, W, 4) or (B, H, W, 3). One path or picture counts as a batch of one.
            masks: For each picture: a path or an array that is bright or true on the object.
            boxes: For each picture: left, top, right and bottom around the object.
            points: For each picture: x and y of a pixel on the object.

        Raises:
            UserError: A picture cannot be read, or it is unclear what its object is.
        """
        is_one = isinstance(images, str | os.PathLike) or _is_one_picture(images)
        batch: list = [images] if is_one else list(images)  # type: ignore[arg-type]
        hints = [
            [None] * len(batch) if given is None else given for given in (masks, boxes, points)
        ]
        if not batch or any(len(given) != len(batch) for given in hints):
            raise UserError(
                "give one picture or more, and a list of as many masks, boxes or points, if any"
            )
        return self.reconstruct(map(find_object, batch, *hints))

    def reconstruct(self, cutouts: Iterable[Cutout]) -> Reconstruction:
        """Reconstructs objects that have already been cut out of their pictures."""
        remaining = iter(cutouts)
        parts, warnings, running = [], [], collections.deque[Future]()
        # With two batches under way, no core idles while pictures are found and framed.
        with ThreadPoolExecutor(2) as pool:
            while batch := list(itertools.islice(remaining, BATCH_SIZE)):
                warnings += [cutout.warnings for cutout in batch]
                running.append(pool.submit(self._reconstruct, batch))
                if len(running) > 2:
                    parts.append(running.popleft().result())
        parts += [future.result() for future in running]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        pose = found.get("rotations"), found.get("translations")
        return Reconstruction(found["points"], *pose, found["pictures"], found["boxes"], warnings)

    def _reconstruct(self, cutouts: Sequence[Cutout]) -> dict[str, np.ndarray]:
        pictures = np.stack([frame(cutout.picture, self.picture_size) for cutout in cutouts])
        boxes = np.array([cutout.box for cutout in cutouts])
        return {**self.network(pictures), "pictures": pictures, "boxes": boxes}

    def confidence(self, result: Reconstruction) -> np.ndarray | None:
        """Returns the probability (B,) that each cloud is right. Only the shipped model has one."""
        is_calibrated = isinstance(self.network, ShippedNetwork)
        return confidence_from(self.evidence(result)) if is_calibrated else None

    def evidence(self, result: Reconstruction) -> np.ndarray:
        """Returns what the confidence rests on (B, 6). It predicts from each mirrored picture."""
        mirrored = self.network(np.ascontiguousarray(result.pictures[:, :, ::-1]))
        others = mirrored["points"] @ mirrored["rotations"].swapaxes(1, 2)
        return np.stack([*map(evidence_of, result.camera_points, others, result.pictures[..., 3])])

    def recovered_silhouettes(self, result: Reconstruction) -> np.ndarray | None:
        """Returns silhouettes (B, S, S, 1), rendered or else projected, or None with no pose."""
        if result.rotations is None or result.translations is None:
            return None
        scene = (result.points, result.rotations, result.translations)
        if (rendered := self.network.rendered(*scene)) is not None:
            return rendered
        places = map(places_on_object, *scene, result.pictures[..., 3])
        return np.array([covered_by(own, self.picture_size) for own in places], float)[..., None]


def _is_one_picture(images: object) -> bool:
    if not isinstance(images, np.ndarray) or images.dtype.kind in "OSU":
        return False
    return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
