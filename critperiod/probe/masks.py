"""Edits as arrays of strengths, so that one pass of any model can apply many variants."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from critperiod.probe.adapter import Variants
from critperiod.spec.edit import Edit
from critperiod.spec.model import Part


class Mask(NamedTuple):
    """How strongly one source replaces one output, in each variant."""

    edit: Edit  # one of those that it stands for; they share the site, the part and the source
    strengths: np.ndarray  # (variant, word, head)


def edit_masks(variants: Variants, words: int, heads_of: Callable[[Part], int]) -> list[Mask]:
    """Returns masks that, applied in order, do to each variant what its edits do.

    Edits of one output apply in turn. So the variants' first edits of an output share a mask if
    they have the same source, then their second edits, and so on. An edit of strength 0 gets none.
    """
    masks: dict[tuple[int, Hashable], Mask] = {}
    for index, edits in enumerate(variants):
        turns: Counter[Hashable] = Counter()
        for edit in edits:
            output = edit.layer, edit.stream, edit.part
            turns[output] += 1
            if not edit.strength:
                continue
            # An array has an axis for the heads only if the edit names heads.
            array = (edit.array, bool(edit.heads)) if edit.array else None
            key = turns[output], (output, edit.source, array)
            shape = words, heads_of(edit.part)
            if key not in masks:
                masks[key] = Mask(edit, np.zeros((len(variants), *shape), np.float32))
            masks[key].strengths[index] = edit.strength * _selection(edit.words, edit.heads, shape)
    return [masks[key] for key in sorted(masks, key=lambda key: key[0])]


@lru_cache(maxsize=256)
def _selection(
    words: tuple[int, ...] | None, heads: tuple[int, ...] | None, shape: tuple[int, int]
) -> np.ndarray:
    """Returns 1 where an edit applies and 0 elsewhere, as (word, head)."""
    selected = np.zeros(shape, np.float32)
    selected[np.ix_(words or range(shape[0]), heads or range(shape[1]))] = 1
    return selected
