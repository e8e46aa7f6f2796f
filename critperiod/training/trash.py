"""The trash: what is in it, and emptying it.

Each deleted study has a *place*, `.trash/TIME/NAME`, where TIME counts nanoseconds since 1970.
"""

import errno
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from critperiod.store.catalog import user_studies
from critperiod.store.files import attempt_to, retry_if_denied
from critperiod.store.outputs import abandoned_in

_EMPTIED = "emptied-"  # before TIME, once its study can no longer be restored


def trash_folder() -> Path:
    """Returns the trash. It lies among the studies, so that moving there is one rename."""
    return user_studies() / ".trash"


def in_trash() -> list[Path]:
    """Returns the places of what can be restored. The last one deleted comes first."""
    places = trash_folder().glob("[0-9]*/*")
    return sorted((place for place in places if place.parent.name.isdecimal()), reverse=True)


def deleted_at(place: Path) -> datetime:
    return datetime.fromtimestamp(int(place.parent.name) / 1e9)


def leftovers() -> list[Path]:
    """Returns the folders that an interrupted emptying or import has left."""
    return [*trash_folder().glob(f"{_EMPTIED}*"), *abandoned_in(user_studies())]


def size_of(folders: Iterable[Path]) -> int:
    """Returns the bytes that emptying would free. What a link points to does not count."""
    size = 0
    for folder in folders:
        if folder.is_symlink():
            continue
        for root, _, names in os.walk(folder):
            with suppress(OSError):  # another process may be emptying it
                size += sum(Path(root, name).lstat().st_size for name in names)
    return size


def empty_trash(places: Iterable[Path] | None = None) -> None:
    """Deletes these places for good, or all, and any leftovers. A link's target stays.

    Nothing is written, so it works on a full disk.
    """
    with attempt_to(f"empty {trash_folder()}"):
        chosen = set(in_trash()) if places is None else set(in_trash()) & set(places)
        for folder in {place.parent for place in chosen}:
            _mark_emptied(folder)
        for folder in leftovers():
            _remove(folder)
    with suppress(OSError):  # something has been deleted meanwhile
        trash_folder().rmdir()


def _mark_emptied(folder: Path) -> None:
    """Renames a folder of the trash, so that it cannot be restored when half deleted."""
    try:
        retry_if_denied(lambda: folder.rename(folder.with_name(_EMPTIED + folder.name)))
    except FileNotFoundError:
        pass  # another process has restored or emptied it
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _remove(folder)  # some file systems need room even for a new name


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # as much as it can, even beside another process
    if folder.exists():
        shutil.rmtree(folder)  # raises the cause
