"""Renames a user's study whose name a shipped one has taken, since pages know studies by name."""

import os
from collections.abc import Iterator

from critperiod.errors import CritperiodError
from critperiod.store.catalog import SHIPPED, user_folder, user_studies
from critperiod.store.files import attempt_to, retry_if_denied
from critperiod.store.writer import is_being_written
from critperiod.training.jobs import without_jobs
from critperiod.training.removal import free_name


def rename_hidden_studies() -> Iterator[str]:
    """Puts `my-` before the name of each such study or sweep, and yields what to tell the user."""
    for name in sorted(folder.name for folder in SHIPPED.iterdir()):
        if not os.path.isdir(user_studies() / name):  # noqa: PTH112 - false if it cannot be read
            continue
        try:
            new_name = _rename(name)
        except CritperiodError as error:
            yield f"The shipped {name} hides yours, which could not be renamed: {error}"
        else:
            yield f"Your {name} is now called {new_name}, because a shipped study has its name."


def _rename(name: str) -> str:
    folder, new_name = user_studies() / name, free_name(user_folder(name).name)
    with without_jobs(name), attempt_to(f"rename {folder}"):
        if any(map(is_being_written, (folder, *folder.glob("*/")))):
            raise CritperiodError("another process is writing to it")
        retry_if_denied(lambda: folder.rename(folder.with_name(new_name)))
    return new_name
