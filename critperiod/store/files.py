"""Reading and writing files, so that a refusal is explained and a crash loses nothing."""

import os
import re
import secrets
import socket
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import psutil

from critperiod.errors import CritperiodError

Result = TypeVar("Result")

# A reader may hold a file for a while. A writer is in the way only during its rename.
WRITE_RETRIES, READ_RETRIES = 250, 5
_PAUSE_SECONDS = 0.02
# A partial file names its machine and process, so that others can tell if it is abandoned.
_PARTIAL = f".critperiod-{zlib.crc32(socket.gethostname().encode()):08x}-"
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?", re.IGNORECASE)


def retry_if_denied(action: Callable[[], Result], retries: int = WRITE_RETRIES) -> Result:
    """Calls `action`, and again after a short pause for as long as permission is denied.

    Windows denies replacing or removing an open file, and opening one that is being replaced.
    """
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


def write_atomically(path: Path, data: bytes, overwrite: bool = True) -> bool:
    """Writes a file that appears whole or not at all, even if several processes write it at once.

    Returns False if the file exists and `overwrite` is off.
    """
    partial = path.with_name(f"{_PARTIAL}{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_partial_files(path.parent)
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        return put_in_place(partial, path, overwrite)
    except OSError as error:
        raise CritperiodError(
            f"cannot write {path}: {error.strerror}. What was saved before is intact."
        ) from None
    finally:
        with suppress(OSError):  # it may have been renamed, or never been made
            partial.unlink()


def put_in_place(finished: Path, path: Path, overwrite: bool) -> bool:
    """Gives a finished file its name in one step. It may keep its old name too.

    Returns False if the name is taken and `overwrite` is off.
    """
    if not overwrite:
        try:
            path.hardlink_to(finished)  # unlike a rename, this never replaces a file
            return True
        except OSError:  # the name is taken, or the file system has no links, as on a USB stick
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                return False
    retry_if_denied(lambda: finished.replace(path))
    return True


@lru_cache(maxsize=1024)  # once, or writing many files would list the folder for each
def _clear_partial_files(folder: Path) -> None:
    """Removes the partial files that killed processes of this machine have left."""
    for file in folder.glob(f"{_PARTIAL}*.partial"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(file.name.removeprefix(_PARTIAL).partition("-")[0])):
                file.unlink()


def check_folder_name(name: str, what: str) -> None:
    """Refuses a name that Windows reserves. It does so on every system, as studies are shared."""
    if _WINDOWS_DEVICE.fullmatch(name):
        raise CritperiodError(
            f"{what} cannot be named {name}: Windows allows no such folder; choose another name"
        )
