"""Edits as arrays of strengths, so that one pass of any model can apply many variants."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.probe.adapter import Variants
from critperiod.spec.edit import Edit
from critperiod.spec.model import Part


class Mask(NamedTuple):
    """How strongly one source replaces one output, in each variant."""

    edit: Edit  # one of those that it stands for; they share the site, the part and the source
    strengths: np.ndarray  # (variant, word, head, place), with one place unless it has a region


def edit_masks(
    variants: Variants, words: int, heads_of: Callable[[Part], int], places: int
) -> list[Mask]:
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
            key = turns[output], (output, edit.source, array, bool(edit.region))
            shape = words, heads_of(edit.part), places if edit.region else 1
            if key not in masks:
                masks[key] = Mask(edit, np.zeros((len(variants), *shape), np.float32))
            selected = _selection((edit.words, edit.heads, edit.region), shape)
            masks[key].strengths[index] = edit.strength * selected
    return [masks[key] for key in sorted(masks, key=lambda key: key[0])]


def array_by_head(edit: Edit, shape: Sequence[int], heads: int, width: int) -> np.ndarray:
    """Returns an edit's array as (group, image, caption, word, head or 1, width).

    `shape` has the sizes of the first four. An array for a whole output is shared equally by its
    heads.
    """
    if not edit.array:
        raise CritperiodError("source: give the array itself, as in Edit(source=values)")
    values = edit.array.values
    axes = dict(zip(("group", "image", "caption", "word"), shape, strict=True))
    if edit.heads:
        axes["head"] = heads
    axes["width"] = width
    try:
        spread = np.broadcast_to(values if edit.heads else values / heads, [*axes.values()])
    except ValueError:
        raise CritperiodError(
            f"source: an array of shape {values.shape} does not broadcast to "
            f"({', '.join(axes)}), which is {(*axes.values(),)} here"
        ) from None
    return spread if edit.heads else spread[..., None, :]


@lru_cache(maxsize=256)
def _selection(chosen: tuple[tuple[int, ...] | None, ...], shape: tuple[int, ...]) -> np.ndarray:
    """Returns 1 where an edit applies and 0 elsewhere. None chooses the whole of an axis."""
    selected = np.zeros(shape, np.float32)
    indices = (numbers or range(size) for numbers, size in zip(chosen, shape, strict=True))
    selected[np.ix_(*indices)] = 1
    return selected
