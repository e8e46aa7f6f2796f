"""What the entries of CATT's dictionaries stand for: the features that lie nearest to each."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from critperiod.model.inputs import stack_inputs
from critperiod.model.model import Model
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES, SLOTS
from critperiod.world.language import Caption
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Scenes, Thing

NEAREST = 3


class NearPatch(NamedTuple):
    cell: int
    thing: Thing | None  # None: the cell is blank
    similarity: float


class NearWord(NamedTuple):
    word: str
    slot: str
    similarity: float


def nearest_patches(model: Model) -> list[list[NearPatch]]:
    """For each image entry, among every centered object and every blank, in every cell."""
    things = [Thing(*values) for values in product(COLORS, SHAPES, range(GRID), range(GRID))]
    inputs = stack_inputs([(*render_tiles(Scenes.of([(t,) for t in things])), np.zeros(0))], "cpu")
    tokens = model.backbone.embed_image(inputs.pixels, inputs.cells).tokens[0].T  # blanks first
    places: list[tuple[int, Thing | None]] = [(cell, None) for cell in range(GRID * GRID)]
    places += [(thing.row * GRID + thing.column, thing) for thing in things]
    found = _nearest(model.named["embedding.image_dictionary"][0], tokens)
    return [[NearPatch(*places[index], similarity) for index, similarity in row] for row in found]


def nearest_words(model: Model) -> list[list[NearWord]]:
    """For each word entry, among every word in every slot where it can stand."""
    captions = product(COLORS, SHAPES, RELATIONS, COLORS, SHAPES)
    every = torch.tensor([Caption(*words).tokens for words in captions])
    prompts = model.task.scoring_prompts(every[None, :, None])[0].reshape(
        len(every), len(SLOTS), -1
    )
    uses = [
        (word, slot) for slot in range(len(SLOTS)) for word in prompts[:, slot].unique().tolist()
    ]
    table, positions = model.named["embedding.word"][0], model.named["embedding.position"][0]
    tokens = torch.stack([table[word] + positions[slot] for word, slot in uses])
    reads, slots = model.spec.task.reads, model.spec.task.slots
    found = _nearest(model.named["embedding.word_dictionary"][0], tokens)
    return [
        [NearWord(reads[uses[i][0]], slots[uses[i][1]], similarity) for i, similarity in row]
        for row in found
    ]


def _nearest(entries: torch.Tensor, tokens: torch.Tensor) -> list[list[tuple[int, float]]]:
    """By cosine similarity."""
    values, indices = (functional.normalize(entries) @ functional.normalize(tokens).T).topk(NEAREST)
    rows = zip(indices.tolist(), values.tolist(), strict=True)
    return [list(zip(*row, strict=True)) for row in rows]
