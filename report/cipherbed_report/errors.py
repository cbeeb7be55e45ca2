"""The one error that users see."""


class InputError(Exception):
    """Bad usage or input. The message names the cause, and the command exits 2."""
