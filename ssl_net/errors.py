"""The errors that the command line shows without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message is one line, and names the remedy."""


class Stopped(KeyboardInterrupt):
    """A signal asked for the end, and the work so far is saved."""

    def __init__(self, signal: int) -> None:
        super().__init__()
        self.signal = signal
