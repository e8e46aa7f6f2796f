"""Finding the files that hold runs, in folders, ZIP files or a list, and opening them as one."""

import io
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
# Some of these are large, so they are not even opened.
_SETTINGS = re.compile(r"((\w+_)?config|tokenizer|vocab|wandb-(metadata|summary))\.json")
_TENSORBOARD = (
    "TensorBoard's event files cannot be read. In TensorBoard, download each run's curve as CSV, "
    "and give those files; or export all runs as one table, as the package tbparse does"
)


class RunFileSource(NamedTuple):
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
                    files += _runs_among(_in_folder(path, name), name)
                elif _is_zip(name):
                    files += _runs_among(
                        _in_zip(archives.enter_context(path.open("rb")), name), name
                    )
                else:
                    files.append(RunFileSource(name, partial(read_bytes, path)))
        return _open(files, layout, choices, MAX_MEGABYTES)


def open_uploads(
    uploads: Iterable[tuple[str, bytes]], layout: Layout, choices: CurveChoices, megabytes: int
) -> OpenFile:
    """Opens files and ZIP files, each given as its name and its content, as one source.

    `megabytes` limits all of them together, once they are unpacked.
    """
    files: list[RunFileSource] = []
    for name, data in ((PurePosixPath(name), data) for name, data in uploads):
        if _is_zip(name):
            files += _runs_among(_in_zip(io.BytesIO(data), name), name)
        else:
            files.append(RunFileSource(name, partial(bytes, data)))
    return _open(files, layout, choices, megabytes)


def joint_name(names: Sequence[str]) -> str:
    """What a finding calls these files or folders together."""
    return names[0] if len(names) == 1 else counted(len(names), "file")


def _is_zip(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".zip"


def _in_folder(folder: Path, name: PurePosixPath) -> Iterator[RunFileSource]:
    def refuse(error: OSError) -> None:
        raise error  # or a run that cannot be read would be missing in silence

    seen = set[Path]()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(Path(root).resolve())  # links may lead in a circle
        folders[:] = [f for f in folders if f[0] != "." and Path(root, f).resolve() not in seen]
        for path in (Path(root, each) for each in names):
            yield RunFileSource(
                name / path.relative_to(folder).as_posix(), partial(read_bytes, path)
            )


def _in_zip(file: IO[bytes], name: PurePosixPath) -> Iterator[RunFileSource]:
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


def _runs_among(found: Iterable[RunFileSource], holder: PurePosixPath) -> list[RunFileSource]:
    """Of all that a folder or a ZIP file holds, the files that may be tables of runs."""
    files = []
    for count, file in enumerate(found, 1):
        check_limit(count, MAX_ENTRIES, "files in a folder")
        inside = file.path.parts[len(holder.parts) :]
        if not any(part.startswith(".") or part == "__MACOSX" for part in inside):
            files.append(file)
    tables = [
        file
        for file in files
        if TABLE_SUFFIX.search(name := file.path.name) and not _SETTINGS.fullmatch(name)
    ]
    if tables:
        return sorted(tables, key=lambda file: file.path)
    if any("tfevents" in file.path.name for file in files):
        raise CritperiodError(_TENSORBOARD)
    others = f" It has {quote_all([file.path.name for file in files])}." if files else ""
    raise CritperiodError(f"{quote(holder.name)} holds no file of {FORMATS}.{others}")


def _latest_states(files: list[RunFileSource]) -> list[RunFileSource]:
    """Of a Hugging Face run's files, keeps only the state that has its whole log.

    That is the run's own `trainer_state.json`, or else that of its last checkpoint. It is given
    the path of the run's own, so that a checkpoint's number cannot pass for a seed.
    """
    states: dict[PurePosixPath, list[tuple[float, RunFileSource]]] = {}
    for file in (file for file in files if file.path.name == TRAINER_STATE):
        checkpoint = _CHECKPOINT.fullmatch(file.path.parent.name)
        run = file.path.parent.parent if checkpoint else file.path.parent
        states.setdefault(run, []).append(
            (int(checkpoint[1]) if checkpoint else float("inf"), file)
        )
    latest = [
        max(its, key=lambda state: state[0])[1]._replace(path=run / TRAINER_STATE)
        for run, its in states.items()
    ]
    return latest + [file for file in files if states.keys().isdisjoint(file.path.parents)]


def _open(
    found: list[RunFileSource], layout: Layout, choices: CurveChoices, megabytes: int
) -> OpenFile:
    """One file is a source as it is. Of several, JSON files with no steps are left out."""
    files = _latest_states(found)
    check_limit(len(files), MAX_FILES, "files of runs")
    for path, count in Counter(file.path for file in files).most_common(1):
        if count > 1:
            raise CritperiodError(
                f"two files are {quote(str(path))}; give each once, or give the runs' folders "
                "as a ZIP file"
            )
    is_alone, contents, size = len(files) == 1, dict[str, bytes](), 0
    for path, read in files:  # all are measured before any is parsed, which is slow
        with nullcontext() if is_alone else about(quote(str(path))):
            contents[str(path)] = _checked(unpacked(read(), megabytes))
        size += len(contents[str(path)])
        check_limit(size / 2**20, megabytes, "MB in all files, unpacked")
    if is_alone:
        return open_table(contents.popitem()[1], layout, choices)

    sources, rows = dict[str, OpenFile](), 0
    for name, data in contents.items():
        with about(quote(name)):
            sources[name] = source = open_table(data, layout, choices)
        sheets = (source.sheets or {}).values()
        # A workbook or a Parquet file can hold far more than its size suggests.
        rows += (
            sum(len(sheet.rows) for sheet in sheets)
            if source.sheets is not None
            else len(source.content)
        )
        check_limit(rows - len(sources), layout.max_rows, "rows")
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


def _checked(data: bytes) -> bytes:
    """Names the formats that are often given in place of a table."""
    if b"brain.Event:" in data[:64]:
        raise CritperiodError(_TENSORBOARD)
    if data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:100]:
        raise CritperiodError("it is a tar archive; unpack it, or pack the runs as a ZIP file")
    return data


def _is_settings(name: str, source: OpenFile, layout: Layout) -> bool:
    """Whether it is a JSON file without a curve, such as a run's settings or final results."""
    if not name.lower().removesuffix(".gz").endswith(".json"):
        return False
    for sheet in (source.sheets or {}).values():
        first = next(iter(sheet.rows.values()), None)
        if isinstance(first, list):  # rows without names, as TensorBoard downloads them
            return False
        for key, field in first.items() if isinstance(first, dict) else ():
            is_step = layout.role_of(key) in (layout.essential, CHOSEN_ROLE)
            if is_step and (len(sheet.rows) > 1 or isinstance(field, list)):
                return False
    return True
