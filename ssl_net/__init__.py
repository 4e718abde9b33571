"""SSL-Net (Sun et al. 2019): one RGB picture in, 2048 points out."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

__version__ = "0.1.0"


def load(run_dir: str | os.PathLike | None = None) -> "Predictor":
    """A run's weights, ready to `predict`; by default, those trained last from this directory."""
    from ssl_net.inference.predictor import Predictor
    from ssl_net.runs.run_folder import last_run

    return Predictor(last_run() if run_dir is None else Path(run_dir).expanduser())
