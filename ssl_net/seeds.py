"""Names random streams by what they are for, so that no result depends on the order of work."""

import hashlib
import json

import numpy as np


def stream(*names: str | int) -> np.random.Generator:
    """Returns a random generator that is the same for the same names, in any process."""
    digest = hashlib.sha256(json.dumps(names).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))
