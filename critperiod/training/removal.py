"""Deleting one of the user's studies, along with its jobs."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to, patiently
from critperiod.store.catalog import home, is_shipped, study_folders
from critperiod.store.records import MANIFEST, checksum
from critperiod.store.writer import LOCK, locked
from critperiod.training.jobs import list_jobs, without_jobs


def own_studies() -> list[str]:
    """The studies in the user's data folder, and those that only have a job so far."""
    latest_first = [job.study for job in reversed(list_jobs())]
    stored = [name for name, folder in study_folders().items() if folder.parent == _studies()]
    return list(dict.fromkeys(latest_first + stored))


def own_folder(name: str) -> Path:
    """By name only, so that nothing outside the user's studies can be meant."""
    if name in own_studies():
        return _studies() / name
    if name in study_folders() and is_shipped(study_folders()[name]):
        raise CritperiodError(f"{name} is shipped with critperiod and cannot be deleted")
    raise CritperiodError(f"{name} is not among your studies: {', '.join(own_studies()) or 'none'}")


def fingerprint(name: str) -> str:
    """Differs once the study has gained runs, or another has taken its name."""
    with suppress(OSError):
        return checksum((_studies() / name / MANIFEST).read_bytes())
    return ""  # only a job so far, or unreadable


def delete_study(name: str) -> None:
    """Refuses while anything writes to the study or waits to."""
    folder = own_folder(name)
    with without_jobs(name), attempt_to(f"delete {folder}"):
        if folder.is_symlink():  # the link is the user's study; its target is not ours to delete
            folder.unlink()
        elif (folder / MANIFEST).exists():
            with locked(folder):
                for path in folder.iterdir():
                    if path.name not in (LOCK, MANIFEST):
                        patiently(partial(_remove, path))
                # Last, so that a deletion that is cut short can be repeated.
                patiently((folder / MANIFEST).unlink)
            shutil.rmtree(folder)


def _studies() -> Path:
    return home() / "studies"


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
