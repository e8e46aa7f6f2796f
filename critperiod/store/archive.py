"""A study or a sweep as one ZIP file: its finished runs, under their paths in its folder."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from critperiod.errors import CritperiodError
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import StudySpec
from critperiod.store import records
from critperiod.store.catalog import folder_named, open_stored, user_folder, user_studies
from critperiod.store.files import attempt_to, check_folder_name, retry_if_denied
from critperiod.store.outputs import Files, scratch_in, write_files
from critperiod.store.prune import study_files
from critperiod.store.study import Study
from critperiod.store.sweeps import INDEX, Sweep, is_sweep, studies_in, trained_cells
from critperiod.store.writer import encode_document, write_document

SUFFIX = ".critperiod.zip"
MAX_BYTES = 500_000_000  # packed or unpacked
MAX_FILES = 50_000

# Nothing else is unpacked, so no path can leave the folder or name a program.
_STUDY_FILE = (
    r"(study|mechanism|likeness)\.json|runs/[a-z0-9][a-z0-9_-]{0,47}/[0-9]{1,9}/"
    r"(run\.json|(metrics|layers|probes|colors)\.csv|[0-9]{1,9}\.safetensors)"
)
_SWEEP_FILE = rf"sweep\.json|[a-z0-9][a-z0-9._-]{{0,99}}/({_STUDY_FILE})"
# Python unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def check_shareable(stored: Study | Sweep, weights: bool = True) -> int:
    """Returns about how many bytes the file takes. Refuses what no one could import."""
    paths = [
        run.folder(study.folder) / name
        for study in studies_in(stored)
        for run, record in study.runs.items()
        for name in (records.RUN_RECORD, *record.files)
        if weights or not name.endswith(".safetensors")
    ]
    if not paths:
        raise CritperiodError(f"no run of {stored.name} has finished, so there is nothing to share")
    with attempt_to(f"read {stored.folder}"):
        size = sum(path.stat().st_size for path in paths if path.exists())
    _check_size(stored.name, size, len(paths), " `critperiod prune` makes a smaller copy.")
    return size


def share(
    study: str | Path | Study | Sweep,
    folder: str | Path = ".",
    *,
    weights: bool = True,
    overwrite: bool = False,
) -> Path:
    """Packs the finished runs of a study or a sweep into one file, for others to import or pool.

    Args:
        study: A study or a sweep, or the name or the folder of one.
        folder: The folder to write `NAME.critperiod.zip` into. It is made if need be.
        weights: Whether to include the weights. Without them the file is small.
        overwrite: Whether to replace a file of that name that has other content.

    Returns:
        The path of the file.

    Raises:
        CritperiodError: If no run has finished, a file is damaged, the result would exceed 500 MB,
            or its name is taken and `overwrite` is off.

    Example:
        >>> import tempfile
        >>> import critperiod as cp
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     print(cp.share("paper-cosine", folder, weights=False).name)
        paper-cosine.critperiod.zip
    """
    stored = open_stored(study)
    path = Path(folder, stored.name + SUFFIX)
    write_files([(path, pack_study(stored, weights))], overwrite)
    return path


def pack_study(stored: Study | Sweep, weights: bool = True) -> bytes:
    """Returns the ZIP file. Its members carry no time, so a study always gives the same bytes."""
    check_shareable(stored, weights)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in _members(stored, weights):
            # Weights hardly shrink.
            method = zipfile.ZIP_STORED if path.suffix == ".safetensors" else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(path.as_posix()), data, method)
    return packed.getvalue()


def import_study(
    file: IO[bytes],
    source: str,
    name: str | None = None,
    claim: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> Study | Sweep:
    """Adds a packed study or sweep to the user's. It appears whole and verified, or not at all.

    It appears inside `claim(its name)`, with which a caller keeps background jobs off that name.
    """
    with attempt_to(f"import {source}"), scratch_in(user_studies()) as staged:
        stored = unpack_study(file, source, staged)
        spec = stored.spec.study if isinstance(stored, Sweep) else stored.spec
        spec = with_fields(_portable(spec), {"name": name or spec.name})
        folder = user_folder(spec.name)
        if folder.exists() or folder_named(folder.name):
            raise CritperiodError(
                f"a study named {folder.name} exists already; import under another name"
            )
        check_folder_name(folder.name, "a study")
        if isinstance(stored, Sweep):
            stored.index.spec = stored.spec.changed(study=spec)
            write_document(staged / INDEX, stored.index)
        else:
            manifest = portable_manifest(stored).model_copy(update={"spec": spec})
            write_document(staged / records.MANIFEST, manifest)
        with claim(folder.name):
            retry_if_denied(lambda: staged.rename(folder))
    return open_stored(folder)


def unpack_study(file: IO[bytes], source: str, folder: Path) -> Study | Sweep:
    """Unpacks a shared file into a scratch folder, and verifies it. Errors call it `source`."""
    _check_size(source, file.seek(0, io.SEEK_END), 1)
    _unpack(file, source, folder)
    return _verified(folder, source)


def portable_manifest(study: Study) -> records.Manifest:
    """Returns the manifest without unfinished runs or the parent's path, which are local."""
    stacks = [stack for stack in study.manifest.stacks if stack and stack[0] in study.runs]
    return study.manifest.model_copy(update={"spec": _portable(study.spec), "stacks": stacks})


def _portable(spec: StudySpec) -> StudySpec:
    return with_fields(spec, {"parent.study": Path(spec.parent.study).name} if spec.parent else {})


def _members(stored: Study | Sweep, weights: bool) -> Files:
    flags = {} if weights else {"pruned": True}
    for study in studies_in(stored):
        place = study.folder.relative_to(stored.folder)
        manifest = portable_manifest(study).model_copy(update=flags)
        keep = set(study.checkpoints if weights else ())
        yield from ((place / path, data) for path, data in study_files(study, manifest, keep))
    if isinstance(stored, Sweep):  # its failures name folders, and are this machine's
        spec = stored.spec.changed(study=_portable(stored.spec.study))
        index = stored.index.model_copy(update={"spec": spec, "failures": {}, **flags})
        yield Path(INDEX), encode_document(index)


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
            allowed = _SWEEP_FILE if INDEX in archive.namelist() else _STUDY_FILE
            for member in members:
                if not re.fullmatch(allowed, member.filename):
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


def _verified(folder: Path, source: str) -> Study | Sweep:
    """Opens an unpacked folder and decodes every file.

    Checksums alone show only that nothing changed on the way.
    """
    try:
        stored = Sweep(folder) if is_sweep(folder) else Study(folder)
        stored.verify()
        if isinstance(stored, Sweep) and len(stored.studies) < len(trained_cells(folder)):
            raise records.damaged(folder / INDEX, "it does not list all of the cells beside it")
        for study in studies_in(stored):
            for checkpoint in study.checkpoints:
                study.weights(*checkpoint)
    except CritperiodError as error:
        raise CritperiodError(str(error).replace(str(folder), source)) from None
    except (KeyError, TypeError):
        raise records.damaged(Path(source), "its runs do not fit its spec") from None
    return stored
