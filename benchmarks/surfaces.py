"""Makes pairs of clouds to time the ops on, without importing TensorFlow."""

import itertools
from pathlib import Path

import numpy as np

from ssl_net.data.sources.procedural import BUILDERS, generate
from ssl_net.files.meshes import MESH_SUFFIXES, read_mesh
from ssl_net.geometry.frames import to_unit_side
from ssl_net.geometry.mesh import sample_surface

MESH_COUNT = 32


class Surfaces:
    """Samples clouds from meshes, which are drawn from a folder or else generated."""

    def __init__(self, folder: Path | None) -> None:
        self._rng = np.random.default_rng(0)
        if folder is None:
            kinds = zip(range(MESH_COUNT), itertools.cycle(BUILDERS))
            self._meshes = [generate(category, number, 0) for number, category in kinds]
        else:
            paths = sorted(path for path in folder.rglob("*") if path.suffix in MESH_SUFFIXES)
            chosen = self._rng.choice(len(paths), MESH_COUNT, replace=len(paths) < MESH_COUNT)
            self._meshes = [read_mesh(paths[index], textured=False) for index in chosen]
        self.description = f"{MESH_COUNT} " + (
            f"meshes of {folder}" if folder else "generated shapes"
        )

    def pairs(self, count: int, n: int, m: int = 0) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Returns pairs of clouds (count, n, 3) and (count, m or n, 3), by the kind of pair.

        Close pairs are two samples of one surface. The blob is what an untrained network emits.
        """
        truths = self._sample(range(count), m or n)
        return {
            "close": (self._sample(range(count), n), truths),
            "unrelated": (self._sample(range(1, count + 1), n), truths),
            "blob": (self._rng.normal(0, 0.01, (count, n, 3)).astype(np.float32), truths),
        }

    def _sample(self, numbers: range, size: int) -> np.ndarray:
        meshes = [self._meshes[number % MESH_COUNT] for number in numbers]
        return to_unit_side(np.stack([sample_surface(mesh, size, self._rng) for mesh in meshes]))
