"""The local copy of a model of the Hugging Face hub, named `owner/model[@revision]`."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub as client
from filelock import FileLock
from huggingface_hub import DryRunFileInfo as HubFile
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import logging
from huggingface_hub.utils.tqdm import disable_progress_bars

from critperiod.errors import CritperiodError
from critperiod.pretrained.weights import (
    CONFIG,
    INDEX,
    SETTINGS,
    NoSafetensors,
    check_memory,
    weight_files,
)

_CONVERTER = "SFconvertbot"  # the hub's own; anyone else's pull request could hold other weights


class Unreachable(CritperiodError):
    """The hub did not give a model."""


def needed_files(name: str) -> list[HubFile]:
    """Lists the hub's files that the model needs, and downloads no weights.

    It refuses a model that is too large for the memory.
    The list is empty if the local copy will do, and the hub is then not asked.
    """
    if _is_listed(name) and _has_copy(name):
        return []
    try:
        _check_reachable(name)
        files: list[HubFile] = _snapshot(name, [*SETTINGS, "*.safetensors"], dry_run=True)
    except Unreachable:
        if _has_copy(name):
            return []
        raise
    names = {file.filename for file in files}
    repository = name.partition("@")[0]
    pinned = f"{repository}@{files[0].commit_hash}" if files else name
    folder = Path(_snapshot(pinned, [CONFIG, f"*{INDEX}"]))
    try:
        weights = weight_files(name, folder, names)
    except NoSafetensors as error:
        raise CritperiodError(f"{error} {_conversion_advice(repository)}") from None
    check_memory(name, folder, sum(f.file_size or 0 for f in files if f.filename in weights))
    return [f for f in files if f.filename in weights or not f.filename.endswith(".safetensors")]


def settings(name: str) -> Path:
    """Returns a folder with at least the model's configuration: the local copy, if it has that."""
    with suppress(Unreachable):
        folder = Path(_snapshot(name, [CONFIG], local_files_only=True))
        if (folder / CONFIG).exists():
            return folder
    _check_reachable(name)
    return Path(_snapshot(name, [CONFIG]))


def missing_bytes(files: list[HubFile]) -> int:
    """Returns how much of these files is still to be downloaded."""
    wanted = [file for file in files if file.will_download]
    received = sum(
        _partial_file(file).stat().st_size for file in wanted if _partial_file(file).exists()
    )
    return sum(file.file_size or 0 for file in wanted) - received


def download(name: str, files: list[HubFile], on_bytes: Callable[[int], None]) -> Path:
    """Downloads the files, and returns their folder.

    `on_bytes` is called with the size of each piece, and may raise to stop.
    """
    for file in files:
        if file.will_download:
            with _hub_errors_explained(name):
                _resume_download(name.partition("@")[0], file, on_bytes)
    return (
        Path(_snapshot(name, [file.filename for file in files])) if files else _local_folder(name)
    )


def _local_folder(name: str) -> Path:
    return Path(_snapshot(name, SETTINGS, local_files_only=True))


def _has_copy(name: str) -> bool:
    """Returns whether the weights are here, with all the settings that the client knows of."""
    with suppress(CritperiodError):
        return bool(weight_files(name, _local_folder(name)))
    return False


def _is_listed(name: str) -> bool:
    """Returns whether the client has kept the list of the model's files.

    Another program may have fetched single files, and then only the hub knows what is missing.
    """
    repository, _, revision = name.partition("@")
    with suppress(Unreachable), _hub_errors_explained(name):
        return bool(client.get_cached_repo_tree(repository, revision=revision or None))
    return False


def _check_reachable(name: str) -> None:
    """Raises if the hub does not answer in time. A snapshot would wait for it without a limit."""
    repository, _, revision = name.partition("@")
    with _hub_errors_explained(name):
        seconds = client.constants.HF_HUB_ETAG_TIMEOUT
        client.model_info(repository, revision=revision or None, timeout=seconds)


def _resume_download(repository: str, file: HubFile, on_bytes: Callable[[int], None]) -> None:
    """Puts a large file where the client looks for it.

    By itself the client discards a stopped download, and cannot be stopped while it uses Xet.
    """

    class CountingWriter(io.BufferedWriter):
        def write(self, piece: Any) -> int:
            size = super().write(piece)
            on_bytes(size)
            return size

    url = client.hf_hub_url(repository, file.filename, revision=file.commit_hash)
    checksum = client.get_hf_file_metadata(url).etag or ""
    if len(checksum) != 64:  # git holds small files itself, and gives no SHA-256 for them
        return
    partial = _partial_file(file)
    partial.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(partial.with_suffix(".lock")):
        if partial.with_name(checksum).exists():
            return
        with CountingWriter(io.FileIO(partial, "a")) as sink:
            headers = client.utils.build_hf_headers()  # type: ignore[attr-defined]
            http_get(
                url, sink, resume_size=sink.tell(), headers=headers, expected_size=file.file_size
            )
        with partial.open("rb") as whole:
            is_intact = hashlib.file_digest(whole, "sha256").hexdigest() == checksum
        if not is_intact:
            partial.unlink()
            raise OSError(f"{file.filename} arrived damaged")
        partial.replace(partial.with_name(checksum))


def _partial_file(file: HubFile) -> Path:
    """Returns where an unfinished download is kept.

    The client's layout is MODEL/snapshots/COMMIT/FILE, with the contents in MODEL/blobs.
    """
    model = Path(file.local_path).parents[2]
    return model / "blobs" / f"{file.commit_hash}.{file.filename}.incomplete"


def _conversion_advice(repository: str) -> str:
    """Returns a sentence on where to find the model's weights as safetensors."""
    with suppress(Unreachable), _hub_errors_explained(repository):
        for found in client.get_repo_discussions(
            repository, author=_CONVERTER, discussion_type="pull_request", discussion_status="open"
        ):
            return f"The hub has converted them: name {repository}@{found.git_reference}"
    return (
        f"If its Community tab on the hub has a pull request N by {_CONVERTER}, "
        f"name {repository}@refs/pr/N"
    )


def _snapshot(name: str, patterns: list[str], **options: Any) -> Any:
    """Calls the client's `snapshot_download` for the top folder's files that match."""
    repository, _, revision = name.partition("@")
    options |= {"revision": revision or None, "allow_patterns": patterns, "ignore_patterns": "*/*"}
    with _hub_errors_explained(name):
        return client.snapshot_download(repository, **options)


@contextmanager
def _hub_errors_explained(name: str) -> Iterator[None]:
    """Turns any error of the client into `Unreachable`, and silences its output."""
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        with disable_progress_bars():
            yield
    except Exception as error:  # the client passes on those of its HTTP and storage libraries
        if any(isinstance(each, GatedRepoError) for each in (error, error.__cause__)):
            raise Unreachable(
                f"{name} is gated. Accept its license at {client.constants.ENDPOINT}/"
                f"{name.partition('@')[0]}, and log in on this computer with: hf auth login"
            ) from None
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise Unreachable(
            f"cannot get {name}: it is no folder, and the hub did not give it. "
            f"Check the name and the connection. ({cause})"
        ) from None
