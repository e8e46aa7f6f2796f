"""The one error that users are meant to read."""


class CritperiodError(ValueError):
    """Bad input or a damaged file. The message names the cause and needs no traceback."""
