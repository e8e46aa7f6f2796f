"""What a model's settings say: its architecture, and which files hold its weights."""

import json
from collections.abc import Container
from pathlib import Path

from critperiod.errors import CritperiodError

CONFIG, WEIGHTS = "config.json", "model.safetensors"
INDEX = ".index.json"  # ends the name of a list of shards
SETTINGS = ["*.json", "*.txt", "*.model"]  # with the vocabularies: neither code nor pickles


class NoSafetensors(CritperiodError):
    """A model's weights are missing, or in another format."""


def architecture(name: str, folder: Path) -> str:
    """Returns the class of transformers that saved the model, or "" if that is not stated."""
    try:
        return str((json.loads((folder / CONFIG).read_bytes()).get("architectures") or [""])[0])
    except FileNotFoundError:
        return ""
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CritperiodError(f"{name}: {CONFIG} is damaged") from None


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
