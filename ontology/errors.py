"""The errors that kgseg raises on purpose."""


class InputError(Exception):
    """Bad input. The message names the file, the cause and the fix; the command line exits with status 2."""


class ReasonerError(InputError):
    """Pellet refused, died or ran out of time, so there is no answer."""
