"""The errors that the command line shows without a traceback."""


class UserError(Exception):
    """Reports something that the user can put right, in one line that names the remedy."""


class Stopped(KeyboardInterrupt):
    """Reports that a signal ended the work, and that the work so far is saved."""

    def __init__(self, signal: int) -> None:
        super().__init__()
        self.signal = signal
