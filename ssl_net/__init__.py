"""SSL-Net (Sun et al. 2019): one RGB picture in, 2048 points out."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl_net.inference.predictor import Predictor

__version__ = "0.1.0"


def load(run_dir: str | os.PathLike | None = None) -> "Predictor":
    """Loads a run's weights, by default the shipped ones, and returns a `Predictor`."""
    from ssl_net.inference.predictor import Predictor
    from ssl_net.runs.run_folder import SHIPPED, named_run

    return Predictor(SHIPPED if run_dir is None else named_run(run_dir))
