"""Files that users ask for. One rule holds for all: other content is replaced only if they say so.

The same content again is no fault, so whatever was interrupted can be repeated. Nothing appears
before all of it has been checked.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.store.files import attempt_to, put_in_place, retry_if_denied, write_atomically
from critperiod.store.writer import LOCK, is_being_written, locked

Files = Iterable[tuple[Path, bytes]]

_SCRATCH = ".critperiod-unfinished-"


def check_names(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuses outputs that clash with each other, with an input, or with a folder.

    No content and no `overwrite` could make those right, so this can be called before any work.
    """
    seen = set()
    read = [path for path in inputs if path.exists()]
    for path in outputs:
        with attempt_to(f"write {path}"):
            if (name := str(path.resolve()).casefold()) in seen:  # as Windows and macOS compare
                raise CritperiodError(f"two outputs are named {path}; give each its own name")
            seen.add(name)
            if not path.exists():
                if not (above := next(filter(Path.exists, path.absolute().parents))).is_dir():
                    raise CritperiodError(f"cannot write {path}: {above} is not a folder")
            elif any(map(path.samefile, read)):
                raise CritperiodError(f"{path} is being read, and would be lost; name another file")
            elif not path.is_file():
                raise CritperiodError(f"cannot write {path}: it exists already, and is no file")


def already_exists(path: Path) -> CritperiodError:
    """Returns the error for an output that would replace other content."""
    return CritperiodError(
        f"{path} exists already, with other content, so nothing was written. Choose another name, "
        "or replace it with --force (in Python, overwrite=True)."
    )


def write_files(files: Files, overwrite: bool = False) -> None:
    """Writes the files once all are checked.

    Each is checked as it comes, so a refusal spares a generator its later work.
    """
    checked = [(path, data, _is_new(path, data, overwrite)) for path, data in files]
    check_names(path for path, _, _ in checked)
    for path, data, is_new in checked:
        if is_new and not write_atomically(path, data, overwrite):
            _check_same(path, data)  # another process has written it meanwhile


def write_folder(folder: Path, files: Files, overwrite: bool = False) -> None:
    """Writes a folder that holds only these files, whose paths are relative to it.

    A new folder appears whole.
    """
    with attempt_to(f"write to {folder}"):
        if folder.exists() and not folder.is_dir():
            raise CritperiodError(f"{folder} exists already, and is no folder")
        with scratch_in(folder if folder.exists() else folder.parent) as scratch:
            names, staged = set(), []
            for name, data in files:
                names.add(folder / name)
                if _is_new(folder / name, data, overwrite):
                    write_atomically(scratch / name, data)
                    staged.append(name)
            if not folder.exists():
                retry_if_denied(partial(scratch.rename, folder))
                return
            others = (p for p in folder.rglob("[!.]*") if p.is_file() and p not in names)
            if not overwrite and any(scratch.parent.name not in path.parts for path in others):
                raise already_exists(folder)
            _move_files(scratch, folder, staged, overwrite)


def _move_files(scratch: Path, folder: Path, names: list[Path], overwrite: bool) -> None:
    """Moves files into an existing folder, which another process may have written meanwhile."""
    for name in names:
        if not overwrite and (folder / name).exists():
            _check_same(folder / name, (scratch / name).read_bytes())
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not put_in_place(scratch / name, folder / name, overwrite):
            _check_same(folder / name, (scratch / name).read_bytes())


@contextmanager
def scratch_in(place: Path) -> Iterator[Path]:
    """Yields a hidden path in `place` to fill and then rename.

    The scratch folders of killed processes are cleared first.
    """
    place.mkdir(parents=True, exist_ok=True)
    for abandoned in abandoned_in(place):
        shutil.rmtree(abandoned, ignore_errors=True)
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=place, ignore_cleanup_errors=True) as ours,
        locked(Path(ours)),
    ):
        Path(ours, "begun").touch()  # see `abandoned_in`
        yield Path(ours, "new")


def abandoned_in(place: Path) -> list[Path]:
    """Returns the folders of `scratch_in` whose processes were killed."""
    abandoned = []
    for folder in place.glob(f"{_SCRATCH}*"):
        with suppress(OSError):  # its process has just removed it, or it is another user's
            # One that holds only its lock file may be new, with its process about to take the lock.
            has_begun = any(file.name != LOCK for file in folder.iterdir())
            if has_begun and not is_being_written(folder):
                abandoned.append(folder)
    return abandoned


def _is_new(path: Path, data: bytes, overwrite: bool) -> bool:
    """Whether the file needs writing. Raises an error if that would replace other content."""
    check_names([path])
    if overwrite or not path.exists():
        return True
    _check_same(path, data)
    return False


def _check_same(path: Path, data: bytes) -> None:
    with attempt_to(f"write {path}"):
        if path.stat().st_size != len(data) or path.read_bytes() != data:
            raise already_exists(path)
