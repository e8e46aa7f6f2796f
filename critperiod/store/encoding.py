"""The files of a run: its tables as CSV, and its weights as safetensors with named tensors."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from critperiod.errors import CritperiodError
from critperiod.spec.model import ModelSpec, layout
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, WORDS
from critperiod.store.records import damaged

LAYER_COLUMNS = ["step", "layer", "fisher", "distance"]
FITTED = ["color_1", "color_2", "shape_1", "shape_2", "refit"]
PROBE_COLUMNS = ["layer", *FITTED, "own", *(f"{name}_shuffled" for name in FITTED), "refit_readout"]
COLOR_COLUMNS = ["color", "other", "text"]
LIKENESS_COLUMNS = ["seed", "step", "layer", "twin", "stranger"]


def metric_columns(spec: StudySpec) -> list[str]:
    return ["step", "split", "foil", *spec.metrics]


def encode_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Returns the rows as CSV. One that ends early is filled up with NaN."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        padded = [*row, *[math.nan] * (len(columns) - len(row))]
        writer.writerow(f"{v:.8g}" if isinstance(v, float) else v for v in padded)
    return text.getvalue().encode()


def name_weights(model: ModelSpec, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Returns views of a flat weight vector, shaped and named as the model's tensors."""
    shapes = layout(model)
    pieces = np.split(weights, np.cumsum([weight.size for weight in shapes.values()])[:-1])
    named = zip(shapes.items(), pieces, strict=True)
    return {name: piece.reshape(weight.shape) for (name, weight), piece in named}


def carry_over(
    old: ModelSpec, trained: np.ndarray, new: ModelSpec, fresh: np.ndarray
) -> np.ndarray:
    """Returns the `fresh` weights of the model `new`, with all it can take from the `trained` ones.

    A model with another task keeps its head, and the marks that it reads besides the words. An
    entry of a dictionary of words loses its share of the old marks, and gets none of the new.
    """
    if old.task == new.task:
        return trained
    weights = fresh.copy()
    named = name_weights(new, weights)
    for name, tensor in name_weights(old, trained).items():
        if name == "embedding.word_dictionary" and new.catt and new.catt.holds_inputs:
            words, positions = tensor[:, : len(WORDS)], tensor[:, -CAPTION_LENGTH:]
            marks = np.zeros((len(tensor), len(new.task.reads) - len(WORDS)))
            named[name][:] = np.hstack([words, marks, positions])
        elif not name.startswith(old.task.head):
            rows = len(WORDS) if name == "embedding.word" else None
            named[name][:rows] = tensor[:rows]
    return weights


def encode_weights(model: ModelSpec, weights: np.ndarray) -> bytes:
    return save(name_weights(model, weights))


def decode_weights(model: ModelSpec, data: bytes, path: Path) -> np.ndarray:
    """Returns a safetensors file's content as one flat float32 vector. Errors name `path`."""
    named, shapes = _load(data, path), layout(model)
    if {n: t.shape for n, t in named.items()} != {n: w.shape for n, w in shapes.items()}:
        raise damaged(path, "its tensors are not those of the study's model")
    return np.concatenate([named[name].ravel() for name in shapes], dtype=np.float32)


def to_half(data: bytes, path: Path) -> bytes:
    """Returns a safetensors file's content as float16. Errors name `path`."""
    try:
        with np.errstate(over="raise"):
            return save({name: t.astype(np.float16) for name, t in _load(data, path).items()})
    except FloatingPointError:
        raise CritperiodError(f"{path} has weights too large for float16") from None


def _load(data: bytes, path: Path) -> dict[str, np.ndarray]:
    try:
        return load(data)
    except SafetensorError as error:
        raise damaged(path, error) from None
