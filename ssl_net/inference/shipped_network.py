"""Runs the shipped model under LiteRT, which spares a user the import of TensorFlow."""

from pathlib import Path

import numpy as np

from ssl_net import lite
from ssl_net.runs.run_folder import SHIPPED, require_run

_PACKAGE = SHIPPED.parent
# The files that decide what the converted model computes, beside the weights.
_SOURCES = ("models/plus/*.py", "geometry/camera.py", "inference/*_network.py")


def is_shipped(run_dir: Path) -> bool:
    """Says whether a run folder is the package's own."""
    return run_dir.resolve() == SHIPPED


class ShippedNetwork:
    """Does what `KerasNetwork` does for the shipped weights, from which it is converted once."""

    has_pose = True

    def __init__(self) -> None:
        run = require_run(SHIPPED)
        assert run.start is not None
        self.description, self.picture_size = run.start.weights, run.architecture.picture_size
        sources = [path for pattern in _SOURCES for path in sorted(_PACKAGE.glob(pattern))]
        self._run = lite.cached("shipped", [run.start.digest, *sources], self._convert)

    def __call__(self, pictures: np.ndarray) -> dict[str, np.ndarray]:
        # One picture at a time keeps the maps in the processor's cache.
        results = [self._run(pictures=picture[None]) for picture in pictures]
        return {name: np.concatenate([each[name] for each in results]) for name in results[0]}

    def rendered(self, *scene: np.ndarray) -> None:
        """Returns None, since this model has no learned renderer."""

    def _convert(self) -> bytes:
        from ssl_net.inference.keras_network import KerasNetwork

        network, size = KerasNetwork(SHIPPED, compiled=False), self.picture_size
        return lite.convert(network.outputs, pictures=(1, size, size, 4))
