"""Writing files so that a crash or a full disk leaves the old one or the new one, never half."""

import os
from contextlib import suppress
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.store.access import patiently


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: partial.replace(path))
    except OSError as error:
        with suppress(OSError):  # it may never have been made
            partial.unlink()
        raise CritperiodError(
            f"cannot write {path}: {error.strerror}. What was saved before is intact."
        ) from None
