"""What attention heads read from the places of a picture, and what patches make of that.

A head's output is a sum with one term for each place: its attention to the place, times the place's
value. Whatever comes from no place, such as a bias or a summary of the picture, is shared equally
among the places. So the terms add up to the whole output, and a patch can replace some of them.

Axes: P pictures, V variants of an edit or a text, T tokens, H heads, N places, E a value's width,
D the model's width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Reading(NamedTuple):
    """Where a layer's heads look, and what they find there.

    The places come last, row by row. Before them may stand S entries that belong to no place.
    """

    attention: Tensor  # (P, V, T, H, S + N)
    values: Tensor | Sequence[Tensor]  # (H, S + N, E) for each picture

    def total(self, weights: Tensor | None = None) -> Tensor:
        """Returns what the heads read, as (P, V, T, H, E). `weights` scale each place's term."""
        attention = self.attention
        if weights is not None:
            if weights.shape[-1] > 1:
                unplaced = attention.shape[-1] - weights.shape[-1]
                shared = weights.mean(-1, keepdim=True).expand(*weights.shape[:-1], unplaced)
                weights = torch.cat([shared, weights], -1)
            attention = attention * weights
        if isinstance(self.values, Tensor):
            return torch.einsum("pvthn,phne->pvthe", attention, self.values)
        pictures = zip(attention, self.values, strict=True)  # stacking would copy the values
        return torch.stack([torch.einsum("vthn,hne->vthe", *picture) for picture in pictures])


class HeadPatch(NamedTuple):
    """Replaces each term of a layer's heads by (1 − strength) · term + strength · source's term.

    The source is the mean of some readings, where none stands for zeros. Or it is a tensor of the
    heads' outputs, which broadcasts to (P, V, T, H, D) and belongs to no place.
    """

    layer: int
    strength: Tensor  # (P or 1, V, T, H, N or 1)
    source: Sequence[Reading] | Tensor


class PatchedHeads(NamedTuple):
    """A head's patched output is: the output map of `values`, `bias` of its bias, and `added`."""

    values: Tensor  # (P, V, T, H, E)
    bias: Tensor  # broadcasts to (P, V, T, H, 1)
    added: Tensor | None  # (P, V, T, H, D); None unless a source is a tensor


def patch_heads(reading: Reading, patches: Sequence[HeadPatch]) -> PatchedHeads:
    """Applies one layer's patches, in the order given, to what its heads read."""
    kept = reading.attention.new_ones((1,) * 5)  # the share of each term that is left
    values = bias = reading.attention.new_zeros(())
    added = None
    for _, strength, source in reversed(patches):  # a later patch fades the earlier ones
        weights = kept * strength
        kept = kept * (1 - strength)
        if isinstance(source, Tensor):
            term = weights.mean(-1, keepdim=True) * source
            added = term if added is None else added + term
        elif source:
            values = values + sum(each.total(weights) for each in source) / len(source)
            bias = bias + weights.mean(-1, keepdim=True)
    values = values + reading.total(kept if patches else None)
    return PatchedHeads(values, bias + kept.mean(-1, keepdim=True), added)
