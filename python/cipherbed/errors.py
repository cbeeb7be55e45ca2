"""The one error that users see."""


class InputError(Exception):
    """Bad usage or input. The message names the cause, and the command exits 2."""


class CommandFailed(Exception):
    """A command that we ran has already said why."""

    def __init__(self, status: int) -> None:
        self.status = status if status > 0 else 128 - status
