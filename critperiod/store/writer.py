"""The only code that changes a study folder. It holds the folder's lock while it does."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from critperiod.errors import CritperiodError
from critperiod.spec.files import LABELS, changed_fields
from critperiod.spec.overrides import with_fields
from critperiod.spec.study import StudySpec
from critperiod.store import migrate, records
from critperiod.store.encoding import LAYER_COLUMNS, encode_table, encode_weights, metric_columns
from critperiod.store.files import attempt_to, check_folder_name, write_atomically
from critperiod.store.progress import (
    StackState,
    remove_state,
    state_path,
    write_state,
)
from critperiod.store.records import Manifest, RunId, RunRecord
from critperiod.store.study import Study

LOCK = ".lock"
# `is_being_written` takes the lock for an instant, so only a longer hold means a writer.
_WAIT_SECONDS, _GLANCE_SECONDS = 1, 0.1


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a folder's lock, and makes the folder if need be.

    The system frees the lock when its holder dies, so a crash leaves nothing to clear.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / LOCK).acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise CritperiodError(f"another process is writing to {folder}") from None
    except OSError as error:
        raise CritperiodError(f"cannot write to {folder}: {error.strerror}") from None
    with held:
        yield


def is_being_written(folder: Path) -> bool:
    """Whether a process holds the folder's lock."""
    with attempt_to(f"read {folder}"):
        if not (folder / LOCK).exists():
            return False
    try:
        with FileLock(folder / LOCK, timeout=_GLANCE_SECONDS):
            return False
    except Timeout:
        return True
    except (PermissionError, FileNotFoundError):  # it is read-only, or its writer has removed it
        return False


def encode_document(document: BaseModel) -> bytes:
    return document.model_dump_json().encode() + b"\n"


def write_document(path: Path, document: BaseModel) -> None:
    write_atomically(path, encode_document(document))


def manifest_for(folder: Path, spec: StudySpec) -> Manifest:
    """Returns the folder's manifest, or a new one. Refuses to mix `spec` with other results."""
    with attempt_to(f"write to {folder}"):
        if not (folder / records.MANIFEST).exists():
            _check_new(folder, spec)
            streams = list(spec.parent.shared_streams if spec.parent else ())
            return Manifest(format=migrate.STUDY_FORMAT, spec=spec, fisher_streams=streams)
    manifest = records.read_manifest(folder)
    if changed := changed_fields(manifest.spec, spec):
        raise CritperiodError(
            f"{folder} holds a study with another {', '.join(changed)}; choose another folder or "
            "name, so that results do not mix. To go on with that study, give `run` its folder"
        )
    if manifest.pruned:
        raise CritperiodError(f"{folder} is a pruned copy and cannot grow; choose another folder")
    return manifest


def _check_new(folder: Path, spec: StudySpec) -> None:
    check_folder_name(folder.name, "a study")
    for arm in spec.arms:
        check_folder_name(arm, "an arm")
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise CritperiodError(f"{folder} holds other files and no study; choose another folder")


def _check_intact(folder: Path) -> None:
    try:
        Study(folder).verify()
    except CritperiodError as error:
        raise CritperiodError(
            f"{error}. Nothing was trained; restore that file, or choose another folder or name."
        ) from None


class StudyWriter:
    """Saves training into a study's folder.

    Use it inside `locked`. A run exists once the manifest lists it, so the manifest is written
    last.
    """

    def __init__(self, folder: Path, spec: StudySpec) -> None:
        self.folder = folder
        self.manifest = manifest_for(folder, spec)
        finished = set(self.manifest.finished)
        if finished:
            _check_intact(folder)
        self.spec = with_fields(self.manifest.spec, spec.model_dump(include=LABELS))
        self._kept_steps = {arm: self.spec.kept_steps(arm) for arm in self.spec.arms}
        if self.spec != self.manifest.spec:
            self.manifest.spec = self.spec
            self._write_manifest()
        for stack in self.manifest.stacks:
            if stack[0] in finished:  # a crash may have come just before its state was removed
                remove_state(state_path(folder, stack))

    def plan(self, stacks: list[list[RunId]], compiled: set[RunId]) -> None:
        """Adds stacks, and records which of all runs train compiled."""
        if stacks or compiled != set(self.manifest.compiled):
            self.manifest.stacks += stacks
            self.manifest.compiled = sorted(compiled)
            self._write_manifest()

    def save(self, state: StackState) -> None:
        """Saves a stack's state and any weights to keep. At the last step it finishes its runs."""
        progress = state.progress
        stack = [entry.run for entry in progress.runs]
        for run, weights in zip(stack, state.arrays["weights"], strict=True):
            if progress.step in self._kept_steps[run.arm]:
                path = run.folder(self.folder) / records.weights_file(progress.step)
                write_atomically(path, encode_weights(self.spec.model_of(run.arm), weights))
        if progress.step < self.spec.steps:
            write_state(state_path(self.folder, stack), state)
            return
        self._write_runs(state)
        self.manifest.finished += stack
        self._write_manifest()
        remove_state(state_path(self.folder, stack))

    def add_files(self, run: RunId, files: Mapping[str, bytes]) -> None:
        """Adds files to a finished run. They belong to it once its record lists them."""
        folder = run.folder(self.folder)
        record = records.read_document(folder / records.RUN_RECORD, RunRecord)
        for name, data in files.items():
            write_atomically(folder / name, data)
            record.files[name] = records.checksum(data)
        write_document(folder / records.RUN_RECORD, record)
        self._write_manifest()  # its time tells open pages that there is more to read

    def _write_runs(self, state: StackState) -> None:
        columns = metric_columns(self.spec)
        for entry in state.progress.runs:
            folder = entry.run.folder(self.folder)
            write_atomically(folder / records.METRICS_FILE, encode_table(columns, entry.metrics))
            write_atomically(
                folder / records.LAYERS_FILE, encode_table(LAYER_COLUMNS, entry.layers)
            )
            names = [records.METRICS_FILE, records.LAYERS_FILE]
            names += map(records.weights_file, self._kept_steps[entry.run.arm])
            record = RunRecord(
                **entry.log.model_dump(),
                device=state.progress.device,
                compiled=state.progress.compiled,
                versions=state.progress.versions,
                files={name: records.checksum(records.read_file(folder / name)) for name in names},
            )
            write_document(folder / records.RUN_RECORD, record)

    def _write_manifest(self) -> None:
        write_document(self.folder / records.MANIFEST, self.manifest)
