"""Runs any run's trained model in TensorFlow. It calls no compiled op."""

import contextlib
import random
import threading
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from ssl_net.models.base import Prediction
from ssl_net.runs.chain import load_trained
from ssl_net.runs.run_folder import require_run

_LOADING = threading.Lock()


class KerasNetwork:
    """Maps framed RGBA pictures (B, S, S, 4) to the points and any pose, by name."""

    def __init__(self, run_dir: Path, compiled: bool = True) -> None:
        """Loads the weights. Setting `compiled` costs a second, which many pictures repay."""
        with _isolated_from_host():
            chain = load_trained(run_dir, require_run(run_dir), seeded=False)
        self.model, self.description = chain.model, chain.describe()
        self.has_pose = chain.has_trained("pose_layer")
        self._has_renderer = chain.has_trained("posed_encoder")
        self.picture_size = size = self.model.sizes.picture_size
        self._outputs = self.outputs
        if compiled:
            pictures = tf.TensorSpec([None, size, size, 4], tf.float32)
            self._outputs = tf.function(self.outputs, input_signature=[pictures], autograph=False)

    def __call__(self, pictures: np.ndarray) -> dict[str, np.ndarray]:
        return {name: part.numpy() for name, part in self._outputs(tf.constant(pictures)).items()}

    def outputs(self, pictures: tf.Tensor) -> dict[str, tf.Tensor]:
        """Does the same on tensors, for a graph that is to be exported."""
        prediction = self.model(pictures)
        return prediction._asdict() if self.has_pose else {"points": prediction.points}

    def rendered(self, *scene: np.ndarray) -> np.ndarray | None:
        """Returns the learned renderer's silhouettes (B, S, S, 1), if the model has trained one."""
        if not self._has_renderer:
            return None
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
