"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class CritperiodError(ValueError):
    """Bad input or a damaged file. The message names the cause and needs no traceback."""


class Unmeasured(CritperiodError):
    """Nothing is wrong with the input, but its runs have no such numbers."""


class AmbiguousInput(CritperiodError):
    """Input that leaves something open. The message names no option, so a page can show it
    beside its pickers; a command adds `options` as flags, and a traceback as keywords.
    """

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options
        self.add_note(f"Answer with {', '.join(f'{option}=' for option in options)}")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts a file's or a field's name before the message of such an error."""
    try:
        yield
    except CritperiodError as error:
        error.args = (f"{subject}: {error}",)
        raise
