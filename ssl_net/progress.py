"""The progress bar of all long work."""

import sys

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str, done: int = 0, is_shown: bool = True) -> tqdm:
    """Returns a progress bar with the time left, redrawn seldom when it goes to a log file."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=unit,
        mininterval=interval,
        maxinterval=60,
        smoothing=0.02,
        disable=not is_shown,
        dynamic_ncols=True,
    )
