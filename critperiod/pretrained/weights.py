"""What a model's settings say: its architecture, which files hold its weights, and their size."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

import psutil

from critperiod.errors import CritperiodError

CONFIG, WEIGHTS = "config.json", "model.safetensors"
INDEX = ".index.json"  # ends the name of a list of shards
# With the vocabularies, and the chat template, which transformers fills in within a sandbox.
SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja"]

_MEMORY_SHARE = 0.8  # that the weights may take; passes and the system need the rest


class NoSafetensors(CritperiodError):
    """A model's weights are missing, or in another format."""


def architecture(name: str, folder: Path) -> str:
    """Returns the class of transformers that saved the model, or "" if that is not stated."""
    match setting(name, folder, "architectures"):
        case [first, *_]:
            return str(first)
    return ""


def setting(name: str, folder: Path, path: str) -> Any:
    """Returns what a dotted path names in the model's configuration, or None if nothing."""
    try:
        found = json.loads((folder / CONFIG).read_bytes())
        for key in path.split("."):
            found = None if found is None else found.get(key)
        return found
    except FileNotFoundError:
        return None
    except (ValueError, AttributeError):
        raise CritperiodError(f"{name}: {CONFIG} is damaged") from None


def check_memory(name: str, folder: Path, stored: int) -> None:
    """Refuses a model that this computer cannot hold. `stored` is the size of its weights."""
    paths = "dtype", "torch_dtype", "text_config.dtype", "text_config.torch_dtype"
    stated = next(filter(None, (setting(name, folder, path) for path in paths)), None)
    needed = stored * (2 if stated in ("float16", "bfloat16") else 1) / _MEMORY_SHARE
    if needed > (total := psutil.virtual_memory().total):
        raise CritperiodError(
            f"{name} needs about {needed / 1e9:,.1f} GB of memory, since it is run with 32-bit "
            f"numbers, and this computer has {total / 1e9:,.1f} GB. Choose a smaller model."
        )


def weight_files(name: str, folder: Path, elsewhere: Container[str] = ()) -> list[str]:
    """Returns the names of the model's safetensors files, and refuses if one is missing.

    `elsewhere` are files of the model that its folder does not hold yet.
    """

    def has(file: str) -> bool:
        return file in elsewhere or (folder / file).is_file()

    usual = WEIGHTS + INDEX if has(WEIGHTS + INDEX) and not has(WEIGHTS) else WEIGHTS
    file = CONFIG
    try:
        config = json.loads((folder / file).read_bytes()) if has(file) else {}
        file = config.get("transformers_weights") or usual
        files = [file]
        if file.endswith(INDEX) and has(file):
            files = sorted(set(json.loads((folder / file).read_bytes())["weight_map"].values()))
        lacking = [each for each in files if not (each.endswith(".safetensors") and has(each))]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CritperiodError(f"{name}: {file} is damaged") from None
    if lacking:
        raise NoSafetensors(
            f"{name} has no {lacking[0] if lacking[0].endswith('.safetensors') else WEIGHTS}. "
            "Weights in other formats can run code, so they are not loaded."
        )
    return files
