"""The secret that tells the owner of a data folder from others who reach the app."""

import hashlib
import os
import re
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from critperiod.store.catalog import home

KEY_FILE = "key"

_KEY = re.compile(rb"[0-9a-f]{48}")


def owner_key() -> str:
    """Returns the key in the data folder, and makes one if need be. A process reads it once."""
    return _key_in(home() / KEY_FILE)


def is_owner_key(given: object) -> bool:
    """Whether `given` is the key.

    It compares in constant time, so that the delay of a refusal tells nothing about the key.
    """
    return secrets.compare_digest(str(given).encode(errors="replace"), owner_key().encode())


def public_name(key: str) -> str:
    """Returns a name for `key` that does not give it away. A browser stores the key under it."""
    return f"critperiod-key-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


@cache
def _key_in(file: Path) -> str:
    with suppress(OSError):
        stored = file.read_bytes().strip()
        if _KEY.fullmatch(stored) and _is_private(file):
            return stored.decode()
    key = secrets.token_hex(24)
    with suppress(OSError):  # in a folder that cannot be written, the key lasts for this process
        _write_privately(file, key)
    return key


def _is_private(file: Path) -> bool:
    """Whether only its owner can read the file.

    Windows has no such permission bits. There, the folders of a user's profile are closed to
    others.
    """
    return os.name != "posix" or not file.stat().st_mode & 0o077


def _write_privately(file: Path, text: str) -> None:
    """Writes a file that only its owner can read, as a temporary file is from the start."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=file.parent, prefix=f".{file.name}.", delete=False) as new:
        new.write(f"{text}\n")
    Path(new.name).replace(file)
