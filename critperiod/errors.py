"""The one error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class CritperiodError(ValueError):
    """Bad input or a damaged file. The message names the cause and needs no traceback."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts a file's or a field's name before the message of such an error."""
    try:
        yield
    except CritperiodError as error:
        raise CritperiodError(f"{subject}: {error}") from None
