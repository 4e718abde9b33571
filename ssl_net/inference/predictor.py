"""Predicts clouds and poses from photographs with trained weights. It calls no compiled op."""

import collections
import contextlib
import functools
import itertools
import os
import random
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from ssl_net.errors import UserError
from ssl_net.geometry.silhouettes import covered_by, places_on_object
from ssl_net.inference.reconstruction import Reconstruction
from ssl_net.models.base import Prediction
from ssl_net.preprocessing.cutout import Cutout
from ssl_net.preprocessing.framing import frame
from ssl_net.preprocessing.masking import Box
from ssl_net.preprocessing.photographs import Image, find_object
from ssl_net.runs.chain import load_trained
from ssl_net.runs.run_folder import require_run

BATCH_SIZE = 16

_LOADING = threading.Lock()


class Predictor:
    """Holds a run's weights, as `ssl_net.load` returns them. Threads may share one."""

    def __init__(self, run_dir: Path, compiled: bool = True) -> None:
        """Loads the weights. Setting `compiled` costs a second, which many pictures repay."""
        with _isolated_from_host():
            chain = load_trained(run_dir, require_run(run_dir), seeded=False)
        self.model, self.description = chain.model, chain.describe()
        self.has_pose = chain.has_trained("pose_layer")
        self._has_renderer = chain.has_trained("posed_encoder")
        self.picture_size = size = self.model.sizes.picture_size
        self._frame, self._outputs = functools.partial(frame, size=size), self.outputs
        if compiled:
            cutout = tf.TensorSpec([None, None, 4], tf.uint8)
            pictures = tf.TensorSpec([None, size, size, 4], tf.float32)
            self._frame = tf.function(self._frame, input_signature=[cutout], autograph=False)
            self._outputs = tf.function(self.outputs, input_signature=[pictures], autograph=False)

    def predict(
        self,
        images: Image | Iterable[Image],
        masks: Sequence[Image | None] | None = None,
        boxes: Sequence[Box | None] | None = None,
    ) -> Reconstruction:
        """Finds the object in each picture, crops and scales it, and reconstructs it.

        Args:
            images: Paths, or uint8 pictures (H, W, 4), (H, W, 3) or (H, W) of any sizes, or one
                array (B, H, W, 4) or (B, H, W, 3). One path or picture counts as a batch of one.
            masks: For each picture: a path or an array that is bright or true on the object.
            boxes: For each picture: left, top, right and bottom around the object.

        Raises:
            UserError: A picture cannot be read, or it is unclear what its object is.
        """
        is_one = isinstance(images, str | os.PathLike) or _is_one_picture(images)
        batch: list = [images] if is_one else list(images)  # type: ignore[arg-type]
        masks = [None] * len(batch) if masks is None else masks
        boxes = [None] * len(batch) if boxes is None else boxes
        if not len(batch) == len(masks) == len(boxes) > 0:
            raise UserError(
                "give one picture or more, and a list of as many masks or boxes, if any"
            )
        return self.reconstruct(map(find_object, batch, masks, boxes))

    def reconstruct(self, cutouts: Iterable[Cutout]) -> Reconstruction:
        """Reconstructs objects that have already been cut out of their pictures."""
        remaining = iter(cutouts)
        parts, running = [], collections.deque[Future]()
        # With two batches under way, no core idles while pictures are found and framed.
        with ThreadPoolExecutor(2) as pool:
            while batch := list(itertools.islice(remaining, BATCH_SIZE)):
                running.append(pool.submit(self._reconstruct, batch))
                if len(running) > 2:
                    parts.append(running.popleft().result())
        parts += [future.result() for future in running]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        pose = found.get("rotations"), found.get("translations")
        return Reconstruction(found["points"], *pose, found["pictures"], found["boxes"])

    def _reconstruct(self, cutouts: Sequence[Cutout]) -> dict[str, np.ndarray]:
        pictures = np.stack([self._frame(cutout.picture).numpy() for cutout in cutouts])
        found = {name: part.numpy() for name, part in self._outputs(tf.constant(pictures)).items()}
        return {**found, "pictures": pictures, "boxes": np.array([c.box for c in cutouts])}

    def outputs(self, pictures: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the points and any pose, by name, for framed RGBA pictures (B, S, S, 4)."""
        prediction = self.model(pictures)
        return prediction._asdict() if self.has_pose else {"points": prediction.points}

    def recovered_silhouettes(self, result: Reconstruction) -> np.ndarray | None:
        """Returns silhouettes (B, S, S, 1), rendered or else projected, or None with no pose."""
        if result.rotations is None or result.translations is None:
            return None
        scene = (result.points, result.rotations, result.translations)
        if not self._has_renderer:
            places = map(places_on_object, *scene, result.pictures[..., 3])
            covered = [covered_by(own, self.picture_size) for own in places]
            return np.array(covered, float)[..., None]
        return self.model.recover_silhouettes(Prediction(*map(tf.constant, scene))).numpy()


@contextlib.contextmanager
def _isolated_from_host() -> Iterator[None]:
    """Makes new layers float32, and then restores the caller's policy and random state."""
    with _LOADING:
        # Keras seeds each new layer from Python's generator.
        policy, state = keras.config.dtype_policy(), random.getstate()
        keras.config.set_dtype_policy("float32")
        try:
            yield
        finally:
            keras.config.set_dtype_policy(policy)
            random.setstate(state)


def _is_one_picture(images: object) -> bool:
    if not isinstance(images, np.ndarray) or images.dtype.kind in "OSU":
        return False
    return images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
