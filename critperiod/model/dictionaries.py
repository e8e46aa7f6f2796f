"""CATT's two dictionaries, which stand for the images and the words of the whole training set.

An entry is an input: a patch with its row and column, or a word with its position, or a mixture of
those. It is embedded by the weights that embed real inputs, so it keeps its meaning while they
change. With `fitted_on` other than `inputs`, an entry is a feature and is read as it is.

Axes: R runs, D width, E entries, N inputs.
"""

import torch
from torch import Tensor
from torch.nn import functional

from critperiod.model.layers import standardize
from critperiod.model.weights import Weights
from critperiod.spec.model import ModelSpec
from critperiod.spec.vocabulary import CAPTION_LENGTH, GRID


def image_entries(spec: ModelSpec, weights: Weights) -> Tensor:
    """Returns the image dictionary as the model reads it, (R, D, E)."""
    named = weights.named
    entries = named["embedding.image_dictionary"].mT
    if not (spec.catt and spec.catt.holds_inputs):
        return entries
    maps = [
        named["embedding.patch.weight"],
        named["embedding.row"].mT,
        named["embedding.column"].mT,
    ]
    return standardize(torch.cat(maps, 2) @ entries + named["embedding.patch.bias"])


def word_entries(spec: ModelSpec, weights: Weights) -> Tensor:
    """Returns the word dictionary as the model reads it, (R, D, E)."""
    named = weights.named
    entries = named["embedding.word_dictionary"].mT
    if not (spec.catt and spec.catt.holds_inputs):
        return entries
    return torch.cat([named["embedding.word"], named["embedding.position"]], 1).mT @ entries


def patches_as_entries(pixels: Tensor, cells: Tensor) -> Tensor:
    """Turns one run's filled cells into entries of the image dictionary, as (N, entry size)."""
    rows, columns = (functional.one_hot(each, GRID) for each in (cells // GRID, cells % GRID))
    return torch.cat([pixels / 255, rows, columns], -1).flatten(0, -2)


def words_as_entries(prompts: Tensor, vocabulary: int) -> Tensor:
    """Turns one run's prompts into entries of the word dictionary, as (N, entry size)."""
    positions = torch.eye(CAPTION_LENGTH).expand(*prompts.shape, -1)
    return torch.cat([functional.one_hot(prompts, vocabulary), positions], -1).flatten(0, -2)
