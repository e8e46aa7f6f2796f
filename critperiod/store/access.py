"""When the system refuses a file: wait if that may pass, and otherwise say why."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from critperiod.errors import CritperiodError

Result = TypeVar("Result")

# A reader may hold a file for a while. A writer is in the way only during its rename.
WRITE_RETRIES, READ_RETRIES = 250, 5
_PAUSE_SECONDS = 0.02


def patiently(action: Callable[[], Result], retries: int = WRITE_RETRIES) -> Result:
    """Windows denies replacing or removing an open file, and opening one that is being replaced."""
    for _ in range(retries):
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


@contextmanager
def attempt_to(what: str) -> Iterator[None]:
    """Turns the system's refusal into the message "cannot `what`: why"."""
    try:
        yield
    except OSError as error:
        raise CritperiodError(f"cannot {what}: {error.strerror or error}") from None
