"""Deleting one of the user's studies or sweeps, along with its jobs."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to, patiently
from critperiod.store.catalog import home, is_shipped, study_folders, sweep_folders
from critperiod.store.records import MANIFEST, checksum
from critperiod.store.sweeps import INDEX, is_sweep
from critperiod.store.writer import LOCK, is_being_written, locked
from critperiod.training.jobs import list_jobs, without_jobs


def own_studies() -> list[str]:
    """The studies and sweeps in the user's data folder, and those that only have a job so far."""
    latest_first = [job.study for job in reversed(list_jobs())]
    stored = [name for name, folder in _known().items() if folder.parent == _studies()]
    return list(dict.fromkeys(latest_first + stored))


def own_folder(name: str) -> Path:
    """By name only, so that nothing outside the user's studies can be meant."""
    if name in own_studies():
        return _studies() / name
    if name in _known() and is_shipped(_known()[name]):
        raise CritperiodError(f"{name} is shipped with critperiod and cannot be deleted")
    raise CritperiodError(f"{name} is not among your studies: {', '.join(own_studies()) or 'none'}")


def fingerprint(name: str) -> str:
    """Differs once the study has gained runs, or another has taken its name."""
    folder = _studies() / name
    files = [folder / MANIFEST, folder / INDEX, *sorted(folder.glob(f"*/{MANIFEST}"))]
    with suppress(OSError):
        return checksum(b"".join(file.read_bytes() for file in files if file.exists()))
    return ""  # unreadable


def delete_study(name: str) -> None:
    """Refuses while anything writes to the study or waits to."""
    folder = own_folder(name)
    with without_jobs(name), attempt_to(f"delete {folder}"):
        if folder.is_symlink():  # the link is the user's study; its target is not ours to delete
            folder.unlink()
        elif (folder / (marker := INDEX if is_sweep(folder) else MANIFEST)).exists():
            with locked(folder):
                if busy := [cell for cell in folder.glob("*/") if is_being_written(cell)]:
                    raise CritperiodError(f"another process is writing to {busy[0]}")
                for path in folder.iterdir():
                    if path.name not in (LOCK, marker):
                        patiently(partial(_remove, path))
                # Last, so that a deletion that is cut short can be repeated.
                patiently((folder / marker).unlink)
            shutil.rmtree(folder)


def _studies() -> Path:
    return home() / "studies"


def _known() -> dict[str, Path]:
    return study_folders() | sweep_folders()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
