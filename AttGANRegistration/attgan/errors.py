"""The two ways a run ends early without being at fault."""


class InputError(ValueError):
    """The input cannot be used. The message names it and the cause, and is shown to the user as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the run."""
