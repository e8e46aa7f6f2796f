"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class CritperiodError(ValueError):
    """Bad input or a damaged file. The message names the cause and needs no traceback.

    Args:
        *args: The message, as for any `ValueError`.

    Example:
        >>> import critperiod as cp
        >>> try:
        ...     cp.open_study("no-such-study")
        ... except cp.CritperiodError as error:
        ...     print("no-such-study" in str(error))
        True
    """


class Unmeasured(CritperiodError):
    """Raised when valid input asks for numbers that its runs did not record."""


class AmbiguousInput(CritperiodError):
    """Raised when input can be read in several ways, and `options` would settle which.

    The message names no option, so a page can show it beside its pickers. A command adds `options`
    as flags, and a traceback as keywords.
    """

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options
        self.add_note(f"Answer with {', '.join(f'{option}=' for option in options)}")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts a file's or a field's name before the message of a `CritperiodError` in the block."""
    try:
        yield
    except CritperiodError as error:
        error.args = (f"{subject}: {error}",)
        raise
