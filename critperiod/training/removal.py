"""Moving one of the user's studies or sweeps to the trash, without its jobs, and back."""

import time
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.spec.base import Name, Spec
from critperiod.store.catalog import (
    is_shipped,
    study_folders,
    sweep_folders,
    user_folder,
    user_studies,
)
from critperiod.store.files import attempt_to, check_folder_name, retry_if_denied
from critperiod.store.records import MANIFEST, checksum
from critperiod.store.sweeps import INDEX
from critperiod.store.writer import is_being_written
from critperiod.training.jobs import list_jobs, without_jobs
from critperiod.training.trash import in_trash, trash_folder


def user_study_names() -> list[str]:
    """Returns the user's studies and sweeps, with those that only have a job so far."""
    latest_first = [job.study for job in reversed(list_jobs())]
    stored = [name for name, folder in _known().items() if folder.parent == user_studies()]
    return list(dict.fromkeys(latest_first + stored))


def deletable_folder(name: str) -> Path:
    """Returns the folder of a user's study.

    It takes only a name, so that nothing outside the user's studies can be meant.
    """
    if name in user_study_names():
        return user_studies() / name
    if name in _known() and is_shipped(_known()[name]):
        raise CritperiodError(f"{name} is shipped with critperiod and cannot be deleted")
    raise CritperiodError(
        f"{name} is not among your studies: {', '.join(user_study_names()) or 'none'}"
    )


def fingerprint(name: str) -> str:
    """Returns a hash that changes once the study gains runs, or another takes its name."""
    folder = user_studies() / name
    files = [folder / MANIFEST, folder / INDEX, *sorted(folder.glob(f"*/{MANIFEST}"))]
    with suppress(OSError):
        return checksum(b"".join(file.read_bytes() for file in files if file.exists()))
    return ""  # unreadable


def delete_study(name: str) -> Path | None:
    """Moves a study to the trash. Returns its place there, or None if it was only a job.

    Refuses while anything writes to the study or waits to.
    """
    folder = deletable_folder(name)
    with without_jobs(name), attempt_to(f"delete {folder}"):
        if not folder.exists():
            return None
        if busy := [each for each in (folder, *folder.glob("*/")) if is_being_written(each)]:
            raise CritperiodError(f"another process is writing to {busy[0]}")
        place = trash_folder() / str(time.time_ns()) / name
        place.parent.mkdir(parents=True)
        retry_if_denied(lambda: folder.rename(place))
    return place


def free_name(name: str) -> str:
    """Returns the name, or else the first of `NAME-2`, `NAME-3` and so on that no study has."""
    taken = set(user_study_names())
    numbered = (f"{name[:44]}-{number}" for number in count(2))  # a name has 48 characters at most
    return next(each for each in chain([name], numbered) if each not in taken)


def restore_study(place: Path, name: str | None = None) -> str:
    """Moves a study back from its place in the trash. Returns the name that it has now."""
    folder = user_folder(place.name)
    if name and name != place.name:
        folder = user_folder(_Named.parse({"name": name}).name)
        check_folder_name(name, "a study")
    with without_jobs(folder.name), attempt_to(f"restore {place.name}"):
        if place not in in_trash():
            raise CritperiodError(f"{place.name} is no longer in the trash")
        if folder.exists():
            raise CritperiodError(
                f"a study named {folder.name} exists already; "
                f"`critperiod restore {place.name} --name NAME` restores it under another name"
            )
        retry_if_denied(lambda: place.rename(folder))
    with suppress(OSError):  # an emptying may have taken the empty folder
        place.parent.rmdir()
    return folder.name


class _Named(Spec):
    """Checks a new name by the rule, and with the message, of a spec's."""

    name: Name


def _known() -> dict[str, Path]:
    return study_folders() | sweep_folders()
