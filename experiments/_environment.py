"""Lets a script run from a clone with no environment activated. Each script imports it first."""

import importlib.util
import os
import sys
from pathlib import Path

_CLONE = Path(__file__).resolve().parents[1]
_VENV = _CLONE / ".venv"

# The same rule as the Makefile's: the active environment, else .venv.
_is_active = sys.prefix != sys.base_prefix or os.environ.get("CONDA_PREFIX") == sys.prefix
_has_tensorflow = importlib.util.find_spec("tensorflow") is not None
if (
    not (_is_active and _has_tensorflow)
    and _VENV.is_dir()
    and Path(sys.prefix).resolve() != _VENV.resolve()
):
    _python = str(_VENV / "bin" / "python")
    os.execv(_python, [_python, *sys.argv])
if not _has_tensorflow:
    sys.exit(f"{sys.argv[0]}: TensorFlow is not installed; run `make setup` in {_CLONE} first")
sys.path.insert(0, str(_CLONE))
