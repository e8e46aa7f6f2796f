"""Many lists of edits (variants) on many groups, packed into few forward passes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from critperiod.model.model import Model
from critperiod.spec.edit import Edit, Source
from critperiod.spec.model import Branch, Part, Site

Item = TypeVar("Item")


class SharedPass(NamedTuple):
    """Its images are those of each group, under each variant in turn."""

    variants: Sequence[Sequence[Edit]]
    groups: Sequence[int]

    @property
    def images(self) -> list[int]:
        return [2 * group + image for group in self.groups for image in (0, 1)] * len(self.variants)

    def take(self, tensor: Tensor) -> Tensor:
        """From (..., group, image) to (..., the images of this pass)."""
        groups, copies = self.groups, len(self.variants)
        if groups == list(range(groups[0], groups[-1] + 1)):  # needs no copy
            chosen = tensor.narrow(-2, groups[0], len(groups)).flatten(-2)
        else:
            chosen = tensor[..., groups, :].flatten(-2)
        if copies == 1:
            return chosen
        if len(groups) > 1:
            return chosen.tile(copies)
        # Copying pairs of numbers is slow, and a product with 0s and 1s does the same.
        return chosen.contiguous() @ torch.eye(2, device=chosen.device).tile(copies)

    def strengths(self, model: Model) -> list[tuple[Site, Part, Source, Tensor]]:
        """In the order in which they apply, as (head, 1, position, 1, image or 1)."""
        found: dict[tuple[int, tuple[int, Branch, Part], Source], np.ndarray] = {}
        for index, edits in enumerate(self.variants):
            turns: dict[tuple[int, Branch, Part], int] = {}
            for edit in edits:
                output = edit.layer, edit.stream, edit.part
                turns[output] = turns.get(output, 0) + 1
                if edit.strength:
                    shape = model.spec.heads_of(edit.part), len(model.tokens)
                    if (key := (turns[output], output, edit.source)) not in found:
                        found[key] = np.zeros((*shape, len(self.variants)), np.float32)
                    found[key][..., index] = edit.strength * _reach(edit.heads, edit.words, shape)
        images = 2 * len(self.groups) if self.variants[1:] else 1
        tensors = {
            key: model.weights.new_tensor(by_word[:, model.task.word_at].repeat(images, 2))
            for key, by_word in found.items()
        }
        return [
            (Site(layer, branch), part, source, tensor[:, None, :, None])
            for (_, (layer, branch, part), source), tensor in sorted(tensors.items())
        ]


def share_passes(
    variants: Sequence[Sequence[Edit]], groups: Sequence[int], images: int
) -> list[list[SharedPass]]:
    """For each stretch of the groups, the passes that cover all variants."""
    return [
        [SharedPass(some, part) for some in _stretches(variants, images // 2 // len(part))]
        for part in _stretches(groups, images // 2)
    ]


def by_group(tensor: Tensor) -> Tensor:
    return torch.unflatten(tensor, -1, (-1, 2))


def _stretches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@lru_cache(maxsize=256)
def _reach(
    heads: tuple[int, ...] | None, words: tuple[int, ...] | None, shape: tuple[int, int]
) -> np.ndarray:
    """1 where an edit applies, as (head, word)."""
    mask = np.zeros(shape, np.float32)
    mask[np.ix_(heads or range(shape[0]), words or range(shape[1]))] = 1
    return mask
