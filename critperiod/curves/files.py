"""Finds the files that hold runs, in folders, ZIP files or a list, and opens them as one."""

import io
import math
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from critperiod.analysis.notation import counted
from critperiod.curves.choices import CurveChoices
from critperiod.errors import CritperiodError, about
from critperiod.store.files import attempt_to
from critperiod.tables.reading import MAX_MEGABYTES, open_table, read_bytes, unpacked
from critperiod.tables.table import CHOSEN_ROLE, Layout, OpenFile, check_limit, quote, quote_all
from critperiod.tables.text import FORMATS
from critperiod.tables.zipped import member_name

MAX_FILES = 2000  # that hold runs
MAX_ENTRIES = 200_000  # of any kind, in a folder or a ZIP file
TABLE_SUFFIX = re.compile(r"\.(csv|tsv|jsonl?|ndjson|xlsx|parquet)(\.gz)?$", re.IGNORECASE)

TRAINER_STATE = "trainer_state.json"
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
# The settings that lie beside a run. Some are large, so they are not even opened.
_SETTINGS_FILE = re.compile(r"((\w+_)?config|tokenizer|vocab|wandb-(metadata|summary))\.json")
_TENSORBOARD_ADVICE = (
    "TensorBoard's event files cannot be read. In TensorBoard, download each run's curve as CSV, "
    "and give those files; or export all runs as one table, as the package tbparse does"
)


class RunFileSource(NamedTuple):
    """A file that may hold runs, and is read only when it is needed."""

    path: PurePosixPath  # as messages name it
    read: Callable[[], bytes]


def open_paths(paths: Sequence[Path], layout: Layout, choices: CurveChoices) -> OpenFile:
    """Opens files, folders and ZIP files on disk as one source."""
    root = os.path.commonpath([Path(os.path.abspath(path)).parent for path in paths])  # noqa: PTH100
    with ExitStack() as archives:
        files: list[RunFileSource] = []
        for path in paths:
            name = PurePosixPath(Path(os.path.relpath(path, root)).as_posix())
            with attempt_to(f"read {path}"):
                if path.is_dir():
                    files += _table_files(_files_in_folder(path, name), name)
                elif _is_zip(name):
                    archive = archives.enter_context(path.open("rb"))
                    files += _table_files(_files_in_zip(archive, name), name)
                else:
                    files.append(RunFileSource(name, partial(read_bytes, path)))
        return _open_as_one(files, layout, choices, MAX_MEGABYTES)


def open_uploads(
    uploads: Iterable[tuple[str, bytes]], layout: Layout, choices: CurveChoices, megabytes: int
) -> OpenFile:
    """Opens files and ZIP files, each given as its name and its content, as one source.

    `megabytes` limits all of them together, once they are unpacked.
    """
    files: list[RunFileSource] = []
    for file_name, data in uploads:
        name = PurePosixPath(file_name)
        if _is_zip(name):
            files += _table_files(_files_in_zip(io.BytesIO(data), name), name)
        else:
            files.append(RunFileSource(name, partial(bytes, data)))
    return _open_as_one(files, layout, choices, megabytes)


def joint_name(names: Sequence[str]) -> str:
    """Returns what a finding calls these files or folders together."""
    return names[0] if len(names) == 1 else counted(len(names), "file")


def _is_zip(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".zip"


def _files_in_folder(folder: Path, name: PurePosixPath) -> Iterator[RunFileSource]:
    """Yields the files in a folder and its subfolders, with paths that begin with `name`."""

    def refuse(error: OSError) -> None:
        raise error  # os.walk would skip a folder that it cannot read, and the runs in it

    visited = set[Path]()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(root).resolve())  # links may lead in a circle
        folders[:] = [
            child
            for child in folders
            if not child.startswith(".") and Path(root, child).resolve() not in visited
        ]
        for path in (Path(root, each) for each in names):
            yield RunFileSource(
                name / path.relative_to(folder).as_posix(), partial(read_bytes, path)
            )


def _files_in_zip(file: IO[bytes], name: PurePosixPath) -> Iterator[RunFileSource]:
    """Yields the files in a ZIP file, with paths as if it were a folder called `name`."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise CritperiodError(f"{quote(name.name)} is damaged or is not a ZIP file") from None
    for member in archive.infolist():
        if not member.is_dir():
            inside = member_name(member).replace("\\", "/").lstrip("/")
            inside = inside.removeprefix(f"{name.stem}/")  # the folder that it was made of
            yield RunFileSource(name.with_suffix("") / inside, partial(_unzip, archive, member))


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_limit(member.file_size / 2**20, MAX_MEGABYTES, "MB unpacked")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python unpacks the other methods without a bound on their size.
        raise CritperiodError("it is packed in an unusual way; make a ZIP file with the defaults")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
        raise CritperiodError("it is damaged or encrypted") from None


def _table_files(found: Iterable[RunFileSource], container: PurePosixPath) -> list[RunFileSource]:
    """Returns the files of a folder or a ZIP file that may be tables. Refuses it if none is."""
    files = []
    for count, file in enumerate(found, 1):
        check_limit(count, MAX_ENTRIES, "files in a folder")
        inside = file.path.parts[len(container.parts) :]
        if not any(part.startswith(".") or part == "__MACOSX" for part in inside):
            files.append(file)
    tables = [
        file
        for file in files
        if TABLE_SUFFIX.search(file.path.name) and not _SETTINGS_FILE.fullmatch(file.path.name)
    ]
    if tables:
        return sorted(tables, key=lambda file: file.path)
    if any("tfevents" in file.path.name for file in files):
        raise CritperiodError(_TENSORBOARD_ADVICE)
    others = f" It has {quote_all([file.path.name for file in files])}." if files else ""
    raise CritperiodError(f"{quote(container.name)} holds no file of {FORMATS}.{others}")


def _latest_states(files: list[RunFileSource]) -> list[RunFileSource]:
    """Of a Hugging Face run's files, keeps only the state that has its whole log.

    That is the run's own `trainer_state.json`, or else that of its last checkpoint. It is given
    the path of the run's own, so that a checkpoint's number cannot pass for a seed.
    """
    states: dict[PurePosixPath, dict[float, RunFileSource]] = {}
    for file in (file for file in files if file.path.name == TRAINER_STATE):
        checkpoint = _CHECKPOINT.fullmatch(file.path.parent.name)
        run = file.path.parent.parent if checkpoint else file.path.parent
        step = int(checkpoint[1]) if checkpoint else math.inf
        states.setdefault(run, {}).setdefault(step, file)
    latest = [
        by_step[max(by_step)]._replace(path=run / TRAINER_STATE) for run, by_step in states.items()
    ]
    return latest + [file for file in files if states.keys().isdisjoint(file.path.parents)]


def _open_as_one(
    found: list[RunFileSource], layout: Layout, choices: CurveChoices, megabytes: int
) -> OpenFile:
    """Opens files as one source. Of several, JSON files with no steps are left out."""
    files = _latest_states(found)
    check_limit(len(files), MAX_FILES, "files of runs")
    for path, count in Counter(file.path for file in files).most_common(1):
        if count > 1:
            raise CritperiodError(
                f"two files are {quote(str(path))}; give each once, or give the runs' folders "
                "as a ZIP file"
            )
    contents = _read_all(files, megabytes)  # all are measured before any is parsed, which is slow
    if len(contents) == 1:
        return open_table(contents.popitem()[1], layout, choices)

    sources: dict[str, OpenFile] = {}
    rows = 0
    for name, data in contents.items():
        with about(quote(name)):
            sources[name] = open_table(data, layout, choices)
        # A workbook or a Parquet file can hold far more than its size suggests.
        rows += _count_rows(sources[name]) - 1  # less its header
        check_limit(rows, layout.max_rows, "rows")
    kept = {name: each for name, each in sources.items() if not _is_settings(name, each, layout)}
    if not kept:
        raise CritperiodError(
            f"none of the files has a list of steps with their scores: {quote_all([*sources])}"
        )
    notes = []
    if left_out := [name for name in sources if name not in kept]:
        notes.append(f"Left out {quote_all(left_out)}, with no curve in them.")
    if len(files) < len(found):
        notes.append(f"Of each run's folder, read only the latest {TRAINER_STATE}.")
    return OpenFile("", None, notes=tuple(notes), files=kept)


def _read_all(files: list[RunFileSource], megabytes: int) -> dict[str, bytes]:
    """Returns each file's unpacked content by its path. `megabytes` limits them together."""
    contents = {}
    size = 0
    for path, read in files:
        with about(quote(str(path))) if len(files) > 1 else nullcontext():
            data = unpacked(read(), megabytes)
            _check_format(data)
        contents[str(path)] = data
        size += len(data)
        check_limit(size / 2**20, megabytes, "MB in all files, unpacked")
    return contents


def _count_rows(source: OpenFile) -> int:
    if source.sheets is None:
        return len(source.content)
    return sum(len(sheet.rows) for sheet in source.sheets.values())


def _check_format(data: bytes) -> None:
    """Refuses, by name, the formats that are often given in place of a table."""
    if b"brain.Event:" in data[:64]:
        raise CritperiodError(_TENSORBOARD_ADVICE)
    if data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:100]:
        raise CritperiodError("it is a tar archive; unpack it, or pack the runs as a ZIP file")


def _is_settings(name: str, source: OpenFile, layout: Layout) -> bool:
    """Returns whether it is a JSON file without a curve, such as a run's settings or results."""
    if not name.lower().removesuffix(".gz").endswith(".json"):
        return False
    for sheet in (source.sheets or {}).values():
        first = next(iter(sheet.rows.values()), None)
        if isinstance(first, list):  # rows without names, as TensorBoard downloads them
            return False
        if not isinstance(first, dict):
            continue
        for key, field in first.items():
            is_step = layout.role_of(key) in (layout.essential, CHOSEN_ROLE)
            if is_step and (len(sheet.rows) > 1 or isinstance(field, list)):
                return False
    return True
