"""Where a model's files are: in a folder, or in the local copy of a model of the hub."""

import hashlib
import io
import json
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from critperiod.errors import CritperiodError
from critperiod.store.access import attempt_to

Progress = Callable[[str, int, int], None]  # a stage, how much of it is done, and of how much

# This very Python's pip: another one would not find the installed package.
HOW_TO_INSTALL = (
    f'Pretrained models need an extra: {sys.executable} -m pip install "critperiod[pretrained]"'
)
DOWNLOADING = "Downloading"

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@[\w./-]+)?", re.ASCII)
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
# Settings, vocabularies and weights: neither code nor pickles.
_PATTERNS = ["*.json", "*.txt", "*.model", _WEIGHTS, "model-*.safetensors"]


class Unreachable(CritperiodError):
    """The hub did not give a model."""


class Source(NamedTuple):
    name: str
    folder: Path
    revision: str  # the hub's commit, or a checksum of the folder's files


def is_installed() -> bool:
    return find_spec("transformers") is not None


def download_size(name: str) -> int:
    """The bytes that `fetch` would have to download."""
    if not is_installed():
        raise CritperiodError(HOW_TO_INSTALL)
    if _is_folder(name):
        return 0
    if not _HUB_NAME.fullmatch(name):
        raise CritperiodError(f"{name!r} is neither a folder nor a hub name such as owner/model")
    try:
        files = _snapshot(name, dry_run=True)
    except Unreachable as unreachable:
        try:
            _snapshot(name, local_files_only=True)
        except Unreachable:
            raise unreachable from None
        return 0
    if not {_WEIGHTS, _SHARDS} & {file.filename for file in files}:
        raise _not_safetensors(name)
    return sum(file.file_size for file in files if file.will_download)


def fetch(name: str, on_progress: Progress) -> Source:
    """`name` is a folder, `owner/model` or `owner/model@revision`."""
    size = download_size(name)
    if _is_folder(name):
        folder = Path(name).expanduser()
        with attempt_to(f"read {name}"):
            _check_weights(name, folder)
            files = sorted({file for pattern in _PATTERNS for file in folder.glob(pattern)})
            sums = (_checksum(file, file.stat().st_mtime_ns) for file in files)
            return Source(name, folder, hashlib.sha256(b"".join(sums)).hexdigest()[:40])
    folder = Path(_download(name, size, on_progress) if size else _snapshot(name))
    _check_weights(name, folder)
    return Source(name.partition("@")[0], folder, folder.name)


def megabytes(size: int) -> str:
    return f"{max(1, round(size / 1e6)):,} MB"


def _is_folder(name: str) -> bool:
    with attempt_to(f"read {name}"):
        return bool(name) and Path(name).expanduser().is_dir()


def _check_weights(name: str, folder: Path) -> None:
    shards = [_WEIGHTS]
    if (folder / _SHARDS).exists():
        try:
            shards = list(json.loads((folder / _SHARDS).read_bytes())["weight_map"].values())
        except (ValueError, KeyError, TypeError):
            raise CritperiodError(f"{name}: {_SHARDS} is damaged") from None
    if not all(shard.endswith(".safetensors") and (folder / shard).exists() for shard in shards):
        raise _not_safetensors(name)


def _not_safetensors(name: str) -> CritperiodError:
    return CritperiodError(
        f"{name} has no {_WEIGHTS}. Weights in other formats can run code, so they are not loaded."
    )


@lru_cache(maxsize=64)
def _checksum(file: Path, _changed: int) -> bytes:
    with file.open("rb") as opened:
        return file.name.encode() + hashlib.file_digest(opened, "sha256").digest()


def _snapshot(name: str, **options: Any) -> Any:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars, logging  # type: ignore[attr-defined]

    repository, _, revision = name.partition("@")
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        with disable_progress_bars():
            return snapshot_download(
                repository,
                revision=revision or None,
                allow_patterns=_PATTERNS,
                ignore_patterns="*/*",
                **options,
            )
    except Exception as error:  # the client passes on those of its HTTP and storage libraries
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise Unreachable(
            f"cannot get {name}: it is no folder, and the hub did not give it. "
            f"Check the name and the connection. ({cause})"
        ) from None


def _download(name: str, size: int, on_progress: Progress) -> str:
    """The client reports from threads of its own, so this one watches it and tells the caller."""
    from tqdm import tqdm

    received, stopped = [0], threading.Event()

    class Meter(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO()})

        def update(self, n: float | None = 1) -> None:
            if stopped.is_set():
                raise InterruptedError
            super().update(n)
            if self.unit == "B":
                received[0] = max(received[0], int(self.n))

    stage = f"{DOWNLOADING} {name}, {megabytes(size)}"
    on_progress(stage, 0, size)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(_snapshot, name, tqdm_class=Meter)
        try:
            while wait([job], timeout=0.2).not_done:
                on_progress(stage, min(received[0], size), size)
        finally:
            stopped.set()
    return str(job.result())
