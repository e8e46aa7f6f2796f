"""A study as one ZIP file: its finished runs, under the paths they have in a study folder."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from critperiod.errors import CritperiodError
from critperiod.spec.files import relabel
from critperiod.store import records
from critperiod.store.access import attempt_to, patiently
from critperiod.store.atomic import write_atomically
from critperiod.store.catalog import home, open_study, study_folders, user_folder
from critperiod.store.names import check_folder_name
from critperiod.store.prune import prune
from critperiod.store.study import Study
from critperiod.store.writer import write_document

SUFFIX = ".critperiod.zip"
MAX_BYTES = 500_000_000  # packed or unpacked
MAX_FILES = 50_000

# Nothing else is unpacked, so no path can leave the folder or name a program.
_STUDY_FILE = re.compile(
    r"(study|mechanism|likeness)\.json|runs/[a-z0-9][a-z0-9_-]{0,47}/[0-9]{1,9}/"
    r"(run\.json|(metrics|layers|probes|colors)\.csv|[0-9]{1,9}\.safetensors)"
)
# Python unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def check_shareable(study: Study) -> int:
    """Refuse a study that no one could import. Returns about how many bytes it takes."""
    if not study.runs:
        raise CritperiodError(f"no run of {study.name} has finished, so there is nothing to share")
    paths = [
        run.folder(study.folder) / name
        for run, record in study.runs.items()
        for name in (records.RUN_RECORD, *record.files)
    ]
    with attempt_to(f"read {study.folder}"):
        size = sum(path.stat().st_size for path in paths if path.exists())
    _check_size(study.name, size, len(paths), " `critperiod prune` makes a smaller copy.")
    return size


def share(study: str | Path | Study, folder: str | Path = ".", *, weights: bool = True) -> Path:
    """Write a study into `folder` as one file, in place of an earlier one of its name."""
    study = open_study(study)
    path = Path(folder, study.name + SUFFIX)
    with attempt_to(f"write {path}"), tempfile.TemporaryDirectory() as scratch:
        if not weights:
            prune(study, copy := Path(scratch, study.name), set())
            study = Study(copy)
        write_atomically(path, pack_study(study))
    return path


def pack_study(study: Study) -> bytes:
    check_shareable(study)
    documents = {records.MANIFEST: portable_manifest(study)} | study.documents
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, document in documents.items():
            archive.writestr(name, document.model_dump_json())
        for run, record in study.runs.items():
            folder = run.folder(Path()).as_posix()
            listing = records.read_file(run.folder(study.folder) / records.RUN_RECORD)
            archive.writestr(f"{folder}/{records.RUN_RECORD}", listing)
            for name in record.files:
                # Weights hardly shrink.
                method = zipfile.ZIP_DEFLATED if name.endswith(".csv") else zipfile.ZIP_STORED
                archive.writestr(f"{folder}/{name}", study.read(run, name), method)
    return packed.getvalue()


def import_study(
    file: IO[bytes],
    source: str,
    name: str | None = None,
    claim: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> Study:
    """Add a packed study to the user's. It appears whole and verified, or not at all.

    It appears inside `claim(its name)`, with which a caller keeps background jobs off that name.
    """
    studies = home() / "studies"
    with attempt_to(f"import {source}"):
        studies.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=studies) as scratch:
            staged = Path(scratch) / "study"
            manifest = portable_manifest(unpack_study(file, source, staged))
            manifest.spec = relabel(manifest.spec, name=name or manifest.spec.name)
            folder = user_folder(manifest.spec.name)
            if folder.exists() or folder.name in study_folders():
                raise CritperiodError(
                    f"a study named {folder.name} exists already; import under another name"
                )
            check_folder_name(folder.name, "a study")
            write_document(staged / records.MANIFEST, manifest)
            with claim(folder.name):
                patiently(lambda: staged.rename(folder))
    return Study(folder)


def unpack_study(file: IO[bytes], source: str, folder: Path) -> Study:
    """Into a scratch folder. Messages call the file `source`."""
    _check_size(source, file.seek(0, io.SEEK_END), 1)
    _unpack(file, source, folder)
    return _verified(folder, source)


def portable_manifest(study: Study) -> records.Manifest:
    """Without unfinished runs, or the folder of a parent: they mean nothing elsewhere."""
    spec = study.spec
    if parent := spec.parent:
        spec = spec.changed(parent=parent.changed(study=Path(parent.study).name))
    stacks = [stack for stack in study.manifest.stacks if stack and stack[0] in study.runs]
    return study.manifest.model_copy(update={"spec": spec, "stacks": stacks})


def _check_size(source: str, size: int, files: int, advice: str = "") -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise CritperiodError(
            f"{source} is too large: a shared study holds at most {MAX_BYTES // 10**6} MB in "
            f"{MAX_FILES:,} files.{advice}"
        )


def _unpack(file: IO[bytes], source: str, folder: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_size(source, sum(member.file_size for member in members), len(members))
            for member in members:
                if not _STUDY_FILE.fullmatch(member.filename):
                    raise CritperiodError(
                        f"{source} holds {member.filename[:80]!r}, which is no part of a study. "
                        "`critperiod share` makes the file to import."
                    )
                if member.compress_type not in _METHODS:
                    raise CritperiodError(f"{source} is compressed by a method other than Deflate")
            for member in members:
                path = folder / member.filename
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, path.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)  # it stops at the declared size
    except CritperiodError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise CritperiodError(f"{source} is not a shared study, or is damaged: {error}") from None


def _verified(folder: Path, source: str) -> Study:
    """Checksums show only that nothing changed on the way, so every file is also decoded."""
    try:
        study = Study(folder)
        study.verify()
        _ = study.metrics, study.layers, study.probes, study.colors
        for checkpoint in study.checkpoints:
            study.weights(*checkpoint)
    except CritperiodError as error:
        raise CritperiodError(str(error).replace(str(folder), source)) from None
    except (KeyError, TypeError):
        raise records.damaged(Path(source), "its runs do not fit its spec") from None
    return study
