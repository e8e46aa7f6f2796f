"""Saves the owner's workspace in her data folder, and restores it from there."""

from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import BaseModel, StringConstraints, ValidationError

from critperiod.errors import CritperiodError
from critperiod.foils.pairs.marks import Mark, ReviewState
from critperiod.store.catalog import home
from critperiod.store.files import attempt_to, write_atomically
from critperiod.ui.workspace.storage import Upload, Workspace

# Earlier releases stored these names, and those of the fields below, so they must not change.
_INDEX = "desk.json"
_LOCK = "desk.lock"
_UPLOADS = "uploads"  # a folder with a copy of each upload, named by its digest

_Digest = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class _Index(BaseModel):
    """The stored file. Each field is a dictionary, so that changes merge entry by entry."""

    files: dict[str, list[tuple[str, _Digest]]] = {}
    choices: dict[str, dict[str, Any]] = {}
    sets: dict[str, str] = {}  # a workspace's `set_names`
    marks: dict[Mark, str] = {}
    ties: dict[str, ReviewState] = {}  # a workspace's `review_states`
    models: dict[str, list[str]] = {}


def workspace_folder() -> Path:
    """Returns the folder in which the owner's workspace is saved."""
    return home() / "workbench"


def sync_with_disk(workspace: Workspace) -> None:
    """Saves what has changed in `workspace`, and takes in what has changed on disk.

    Only changes are written, so two servers on one folder lose nothing.
    """
    folder = workspace_folder()
    if not (folder.exists() or any(_entries(workspace).values())):
        return
    try:
        with attempt_to(f"write to {folder}"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(folder / _LOCK), workspace.marks.lock:
                _exchange_changes(workspace, folder)
    except CritperiodError:
        # Without their values all entries count as changed, and the keys still show removals.
        workspace.on_disk = {
            kind: dict.fromkeys(entries) for kind, entries in workspace.on_disk.items()
        }
        raise


def _exchange_changes(workspace: Workspace, folder: Path) -> None:
    in_memory = _entries(workspace)
    stored = dict(_read(folder / _INDEX))
    merged = {
        kind: _merge(workspace.on_disk.get(kind, {}), in_memory[kind], stored[kind])
        for kind in in_memory
    }
    if merged != stored:
        _write(_Index.model_construct(**merged), workspace, folder)  # type: ignore[arg-type]
    if merged != in_memory:
        _restore(_Index(**merged), workspace, folder / _UPLOADS)
    workspace.on_disk = merged


def _merge(
    last_saved: dict[str, Any], in_memory: dict[str, Any], stored: dict[str, Any]
) -> dict[str, Any]:
    """Returns the `stored` entries, with the changes made `in_memory` since the last save."""
    removed = last_saved.keys() - in_memory.keys()
    changed = {key: value for key, value in in_memory.items() if last_saved.get(key) != value}
    return {key: value for key, value in stored.items() if key not in removed} | changed


def _entries(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """Returns what is saved of a workspace, by the fields of `_Index`."""
    return {
        "files": {
            slot: [(file.name, file.digest) for file in files]
            for slot, files in workspace.files.items()
        },
        "choices": dict(workspace.choices),
        "sets": dict(workspace.set_names),
        "marks": dict.fromkeys(workspace.marks.rejected, "reject"),
        "ties": dict(workspace.review_states),
        "models": dict(workspace.models),
    }


def _read(path: Path) -> _Index:
    try:
        return _Index.model_validate_json(path.read_bytes()) if path.exists() else _Index()
    except ValidationError:
        raise CritperiodError(f"{path} is damaged. Move it away to start afresh.") from None


def _write(index: _Index, workspace: Workspace, folder: Path) -> None:
    """Writes the new uploads and then the index, and deletes the copies that it no longer lists."""
    copies = folder / _UPLOADS
    listed = {copies / digest for files in index.files.values() for _, digest in files}
    for files in workspace.files.values():
        for file in files:
            copy = copies / file.digest
            if copy in listed and not copy.exists():
                write_atomically(copy, file.data)
    write_atomically(folder / _INDEX, index.model_dump_json(indent=1).encode())
    for forgotten in set(copies.glob("*")) - listed:
        forgotten.unlink()


def _restore(index: _Index, workspace: Workspace, copies: Path) -> None:
    """Makes the workspace hold what the index lists."""
    workspace.files = {
        slot: [
            Upload(name, (copies / digest).read_bytes(), digest)
            for name, digest in files
            if (copies / digest).exists()
        ]
        for slot, files in index.files.items()
    }
    workspace.choices = index.choices
    workspace.set_names = index.sets
    workspace.marks.rejected = set(index.marks)
    workspace.review_states = index.ties
    workspace.models = index.models
    # An uploader that another server has emptied shows its example again, as nothing was lost.
    workspace.expected &= {slot for slot, files in index.files.items() if files}
