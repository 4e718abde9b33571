"""The flags that choose the metrics and the protocol, for `evaluate` and `distance`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from absl import flags

from ssl_net.errors import UserError
from ssl_net.evaluation.metrics import DEFAULT_THRESHOLDS, METRICS, SHARES

if TYPE_CHECKING:
    from ssl_net.evaluation.protocol import Protocol

_MOST_POINTS = 2**20


def define(values: flags.FlagValues, metrics: str, points: str, unit: str) -> None:
    """Adds --metrics, --thresholds, --points and --icp. The arguments complete their help."""
    text = f"Any of {', '.join(METRICS)}; or all. cd is always reported. (default: {metrics})"
    flags.DEFINE_list("metrics", None, text, flag_values=values)
    text = (
        f"The distances for F-score, precision and recall, {unit}. Unless --metrics is given, "
        f"all three are then reported. (default: {DEFAULT_THRESHOLDS[0]})"
    )
    flags.DEFINE_list("thresholds", None, text, flag_values=values)
    text = f"How many points of each cloud are scored. (default: {points})"
    flags.DEFINE_integer("points", None, text, 1, _MOST_POINTS, flag_values=values)
    text = "--noicp normalises the clouds, but does not align them by ICP."
    flags.DEFINE_bool("icp", True, text, flag_values=values)


def chosen_metrics(
    values: flags.FlagValues, default: Sequence[str]
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Returns the metrics' names and the thresholds, each in a fixed order and without repeats."""
    has_thresholds = values.thresholds is not None
    names = {name.lower() for name in values.metrics or default}
    if unknown := names - {*METRICS, "all"}:
        raise UserError(f"--metrics takes {', '.join(METRICS)} or all, not {min(unknown)!r}")
    if "all" in names:
        names = set(METRICS)
    if has_thresholds and not values.metrics:
        names |= set(SHARES)
    if has_thresholds and not names & set(SHARES):
        raise UserError(f"--thresholds needs one of {', '.join(SHARES)} in --metrics")
    thresholds = _thresholds(values.thresholds) if has_thresholds else DEFAULT_THRESHOLDS
    return tuple(name for name in METRICS if name in {"cd", *names}), thresholds


def chosen_protocol(values: flags.FlagValues) -> "Protocol":
    """Returns the protocol that the flags describe. It imports TensorFlow."""
    from ssl_net.evaluation.protocol import PAPER, Protocol

    metrics, thresholds = chosen_metrics(values, PAPER.metrics)
    return Protocol(values.points or PAPER.points, values.icp, metrics, thresholds)


def _thresholds(texts: Sequence[str]) -> tuple[float, ...]:
    try:
        thresholds = sorted(set(map(float, texts)))
    except ValueError:
        thresholds = []
    # Distances are compared as squares.
    if not (thresholds and all(t > 0 and 0 < t * t < math.inf for t in thresholds)):
        raise UserError(
            f"--thresholds takes numbers above 0, such as 0.01,0.02, not {','.join(texts)!r}"
        )
    return tuple(thresholds)
