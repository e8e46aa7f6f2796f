"""Where a model's files are: in a folder, or in the local copy of a model of the hub."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from critperiod.analysis.notation import megabytes
from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import (
    ANY_ANSWERER,
    ARCHITECTURES,
    BLIP,
    SMOLVLM,
    SUPPORTED_SETTINGS,
    Architecture,
)
from critperiod.pretrained.weights import (
    SETTINGS,
    architecture,
    check_memory,
    setting,
    weight_files,
)
from critperiod.store.files import attempt_to

Progress = Callable[[str, int, int], None]  # a stage, how much of it is done, and of how much

# The command names the running Python, since another one's pip would install it elsewhere.
HOW_TO_INSTALL = (
    "Pretrained models need an extra. In the project's folder, run: "
    f'{sys.executable} -m pip install -c constraints.txt -e ".[pretrained]"'
)

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@[\w./-]+)?", re.ASCII)


class Download(str):
    """The name of a stage of progress that counts bytes, and already states their number."""


class ModelFiles(NamedTuple):
    """A model whose files are on this computer."""

    name: str
    folder: Path
    revision: str  # the hub's commit, or a checksum of the folder's files


def is_installed() -> bool:
    """Returns whether the `pretrained` extra is installed."""
    return find_spec("transformers") is not None


def download_size(name: str) -> int:
    """Returns the bytes that `fetch` would have to download."""
    if _is_folder(name):
        return 0
    from critperiod.pretrained import hub

    return hub.missing_bytes(hub.needed_files(name))


def fetch(name: str, on_progress: Progress) -> ModelFiles:
    """Finds or downloads a model. `name` is a folder, `owner/model` or `owner/model@revision`."""
    if _is_folder(name):
        return _in_folder(name)
    from critperiod.pretrained import hub

    files = hub.needed_files(name)
    size = hub.missing_bytes(files)
    done = 0

    def count(more: int) -> None:
        nonlocal done
        done = min(size, done + more)
        if size:
            on_progress(Download(f"Downloading {name}, {megabytes(size)}"), done, size)

    count(0)
    folder = hub.download(name, files, count)
    _weights(name, folder)  # a branch may have moved on meanwhile
    return ModelFiles(name.partition("@")[0], folder, folder.name)


def check_answerer(name: str, folder: Path | None = None) -> Architecture:
    """Returns a model's architecture, and refuses one that takes no questions.

    Of the hub, only the model's settings are downloaded.
    """
    folder = folder or _settings_folder(name)
    with attempt_to(f"read {name}"):
        found = architecture(name, folder)
    if found not in ARCHITECTURES:
        kind = f"a {found}" if found else "of no stated architecture"
        raise CritperiodError(
            f"{name} is {kind}. Questions and edits are supported for {ANY_ANSWERER} "
            f"({', '.join(ARCHITECTURES)}), such as {BLIP.hub_name} and {SMOLVLM.hub_name}."
        )
    if setting(name, folder, "quantization_config"):
        raise CritperiodError(f"{name} is quantized. Name the model that it was made from.")
    row = ARCHITECTURES[found]
    for path, supported in SUPPORTED_SETTINGS.get(row, {}).items():
        if (part := setting(name, folder, path)) not in (None, *supported):
            raise CritperiodError(
                f"{name} is a {row.label} whose {path} is {part}. Questions and edits are "
                f"supported for {', '.join(supported)}."
            )
    return row


def check_scorer(name: str) -> None:
    """Refuses a model that writes text, unless it is an answerer. It downloads no weights."""
    folder = _settings_folder(name)
    with attempt_to(f"read {name}"):
        found = architecture(name, folder)
    if found.endswith(("ForConditionalGeneration", "ForCausalLM", "ForQuestionAnswering")):
        check_answerer(name, folder)


def question_about(caption: str, asked: Architecture) -> str:
    """Returns the question by which the `asked` kind of model scores a caption."""
    question = f"does the picture show {caption.strip().rstrip('.')}?"
    return f"{question} {asked.caption_instruction}".strip()


def _is_folder(name: str) -> bool:
    """Tells a folder from a name on the hub, and refuses what is neither."""
    if not is_installed():
        raise CritperiodError(HOW_TO_INSTALL)
    with attempt_to(f"read {name}"):
        if name and Path(name).expanduser().is_dir():
            return True
    if not _HUB_NAME.fullmatch(name):
        raise CritperiodError(f"{name!r} is neither a folder nor a hub name such as owner/model")
    return False


def _settings_folder(name: str) -> Path:
    """Returns a folder with at least the model's configuration."""
    if _is_folder(name):
        return Path(name).expanduser()
    from critperiod.pretrained import hub

    return hub.settings(name)


def _in_folder(name: str) -> ModelFiles:
    """Returns the model in a folder, with a checksum of its files as the revision."""
    folder = Path(name).expanduser()
    with attempt_to(f"read {name}"):
        files = {file for pattern in SETTINGS for file in folder.glob(pattern)}
        files |= _weights(name, folder)
        changes = {file: (file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files}
        sums = (_checksum(file, changes[file]) for file in sorted(files))
        return ModelFiles(name, folder, hashlib.sha256(b"".join(sums)).hexdigest()[:40])


def _weights(name: str, folder: Path) -> set[Path]:
    """Returns the files of a model's weights, unless one is missing or they are too large."""
    files = {folder / file for file in weight_files(name, folder)}
    check_memory(name, folder, sum(file.stat().st_size for file in files))
    return files


@lru_cache(maxsize=64)
def _checksum(file: Path, _changed: tuple[int, int]) -> bytes:
    """Returns the file's name and SHA-256. `_changed` only makes a changed file miss the cache."""
    with file.open("rb") as opened:
        return file.name.encode() + hashlib.file_digest(opened, "sha256").digest()
