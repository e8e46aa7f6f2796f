"""What the entries of CATT's dictionaries stand for: the patches and words nearest to each."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from critperiod.model.dictionaries import image_entries, patches_as_entries, word_entries
from critperiod.model.inputs import stack_inputs
from critperiod.model.model import Model
from critperiod.model.tasks import implied_questions
from critperiod.spec.vocabulary import COLORS, GRID, PATCH_VALUES, RELATIONS, SHAPES, SLOTS
from critperiod.world.language import Caption, implied
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Scenes, Thing

NEAREST = 3


class NearPatch(NamedTuple):
    """A cell of an image, and its similarity to a dictionary's entry."""

    cell: int
    thing: Thing | None  # None: the cell is blank
    similarity: float


class NearWord(NamedTuple):
    """A word in one slot, and its similarity to a dictionary's entry."""

    word: str
    slot: str
    similarity: float


def nearest_patches(model: Model) -> list[list[NearPatch]]:
    """Returns each image entry's nearest patches, of all objects and blanks in all cells.

    An entry that is an input is compared by its pixels and place, and a feature by the features.
    """
    things = [Thing(*values) for values in product(COLORS, SHAPES, range(GRID), range(GRID))]
    inputs = stack_inputs([(*render_tiles(Scenes.of([(t,) for t in things])), np.zeros(0))], "cpu")
    if model.spec.catt and model.spec.catt.holds_inputs:
        # Once embedded, an entry that mixes places lies nearest to the brightest colors.
        entries = model.named["embedding.image_dictionary"][0]
        blanks = patches_as_entries(
            torch.zeros(GRID * GRID, PATCH_VALUES), torch.arange(GRID * GRID)
        )
        tokens = torch.cat([blanks, patches_as_entries(inputs.pixels, inputs.cells)])
    else:
        entries = image_entries(model.spec, model.backbone.weights)[0].T
        tokens = model.backbone.embed_image(inputs.pixels, inputs.cells).tokens[0].T  # blanks first
    places: list[tuple[int, Thing | None]] = [(cell, None) for cell in range(GRID * GRID)]
    places += [(thing.row * GRID + thing.column, thing) for thing in things]
    nearest = _nearest(entries, tokens)
    return [[NearPatch(*places[index], similarity) for index, similarity in row] for row in nearest]


def nearest_words(model: Model) -> list[list[NearWord]]:
    """Returns each word entry's nearest words, of all words in all slots where they can stand."""
    captions = product(COLORS, SHAPES, RELATIONS, COLORS, SHAPES)
    caption_tokens = torch.tensor([Caption(*words).tokens for words in captions])
    if model.spec.task.takes_questions:  # a caption's score asks none through a relation
        prompts, _ = implied_questions(caption_tokens, implied(model.spec.objects))
    else:
        prompts, _ = model.task.scoring_prompts(caption_tokens[None, :, None])
    prompts = prompts.reshape(len(caption_tokens), len(SLOTS), -1)
    uses = [
        (word, slot) for slot in range(len(SLOTS)) for word in prompts[:, slot].unique().tolist()
    ]
    table, positions = model.named["embedding.word"][0], model.named["embedding.position"][0]
    tokens = torch.stack([table[word] + positions[slot] for word, slot in uses])
    reads, slots = model.spec.task.reads, model.spec.task.slots
    nearest = _nearest(word_entries(model.spec, model.backbone.weights)[0].T, tokens)
    return [
        [NearWord(reads[uses[i][0]], slots[uses[i][1]], similarity) for i, similarity in row]
        for row in nearest
    ]


def _nearest(entries: torch.Tensor, tokens: torch.Tensor) -> list[list[tuple[int, float]]]:
    """Returns, for each entry, the index and cosine similarity of its nearest tokens."""
    values, indices = (functional.normalize(entries) @ functional.normalize(tokens).T).topk(NEAREST)
    rows = zip(indices.tolist(), values.tolist(), strict=True)
    return [list(zip(*row, strict=True)) for row in rows]
