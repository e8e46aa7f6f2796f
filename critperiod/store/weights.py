"""Flat weight vectors to and from safetensors files with named tensors."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from critperiod.spec.layout import layout
from critperiod.spec.model import ModelSpec
from critperiod.store.records import damaged


def encode_weights(model: ModelSpec, weights: np.ndarray) -> bytes:
    shapes = layout(model)
    pieces = np.split(weights, np.cumsum([weight.size for weight in shapes.values()])[:-1])
    named = zip(shapes.items(), pieces, strict=True)
    return save({name: piece.reshape(weight.shape) for (name, weight), piece in named})


def decode_weights(model: ModelSpec, data: bytes, path: Path) -> np.ndarray:
    try:
        named = load(data)
    except SafetensorError as error:
        raise damaged(path, error) from None
    shapes = layout(model)
    if {n: t.shape for n, t in named.items()} != {n: w.shape for n, w in shapes.items()}:
        raise damaged(path, "its tensors are not those of the study's model")
    return np.concatenate([named[name].ravel() for name in shapes], dtype=np.float32)
