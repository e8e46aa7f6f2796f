"""The attention that transformers calls in each layer of the language model.

The model's own layers hand on any keyword argument that they do not know. One of these, `attend`,
is the function that does the work, so each pass brings its own, with its keys and its patches.

Axes are those of `model/reading.py`, with B rows of a batch, K heads of keys, G heads that share
each of those, Q tokens that ask, L tokens of the text, and M tokens up to the picture's last.
"""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from critperiod.model.reading import HeadPatch, Reading, patch_heads

NAME = "critperiod"

# What the heads read, as (B, Q, H, E), and what to add to the layer's output, as (B, Q, D).
Attended = tuple[Tensor, Tensor | None]


class KeysAndValues(NamedTuple):
    """The keys and values of some tokens in one layer, each (…, K, token, E)."""

    keys: Tensor
    values: Tensor


class WithAddition(nn.Module):
    """A layer's attention, plus what a patch adds after the heads are mixed."""

    def __init__(self, attention: nn.Module) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, *arguments: Any, **options: Any) -> tuple[Tensor, None]:
        output, added = self.attention(*arguments, **options)
        return output if added is None else output + added, None


class PictureAttention:
    """Plain causal attention for the tokens up to the picture's last. It keeps their memory."""

    def __init__(self) -> None:
        self.layers: list[KeysAndValues] = []

    def __call__(self, queries: Tensor, memory: KeysAndValues, scale: float) -> Attended:
        self.layers.append(memory)
        read = scaled_dot_product_attention(
            queries, *memory, is_causal=True, scale=scale, enable_gqa=True
        )
        return read.transpose(1, 2), None


class TextAttention:
    """One layer's attention for tokens after the picture. It keeps their memory and attention.

    Args:
        pictures: The memory up to the picture's last token, as (P, K, M, E).
        places: How many of those tokens are the picture's own.
        earlier: The memory of text that has been run already, as (P, V, K, token, E).
        visible: Which tokens of the text each new one sees, as (Q, L).
        asked: How many of the new tokens are the question's. The others are an answer's.
        patches: This layer's patches.
    """

    memory: KeysAndValues  # of all L tokens
    attention: Tensor  # (P, V, Q, H, N), to the picture's places

    def __init__(
        self,
        pictures: KeysAndValues,
        places: int,
        earlier: KeysAndValues | None,
        visible: Tensor,
        asked: int,
        patches: Sequence[HeadPatch],
    ) -> None:
        self._pictures, self._places, self._earlier = pictures, places, earlier
        self._visible, self._asked, self._patches = visible, asked, patches

    def __call__(self, queries: Tensor, memory: KeysAndValues, scale: float) -> Attended:
        pictures = self._pictures
        count, key_heads, before, _ = pictures.keys.shape
        heads, asking, width = queries.shape[1:]
        keys, values = (part.unflatten(0, (count, -1)) for part in memory)
        if self._earlier:
            keys = torch.cat([self._earlier.keys, keys], -2)
            values = torch.cat([self._earlier.values, values], -2)
        self.memory = KeysAndValues(keys, values)

        # Heads that share their keys ask together, as (P, V, K, G · Q, E).
        queries = (queries * scale).reshape(
            count, -1, key_heads, heads // key_heads * asking, width
        )
        to_text = (queries @ keys.mT).unflatten(3, (-1, asking)).where(self._visible, -inf)
        to_picture = torch.einsum("pvkqe,pkme->pvkqm", queries, pictures.keys)
        weights = torch.cat([to_picture, to_text.flatten(3, 4)], -1).softmax(-1)
        read = torch.einsum("pvkqm,pkme->pvkqe", weights[..., :before], pictures.values)
        read = _by_token(read + weights[..., before:] @ values, asking)
        self.attention = _by_token(weights[..., before - self._places : before], asking)
        if not self._patches:
            return read.flatten(0, 1), None

        reading = reading_of(self.attention, pictures)
        patched, _, added = patch_heads(reading, [self._continued(p) for p in self._patches])
        read = read + (patched - reading.total())
        if added is not None:
            added = added.expand(*read.shape[:-1], -1).sum(-2).flatten(0, 1)
        return read.flatten(0, 1), added

    def _continued(self, patch: HeadPatch) -> HeadPatch:
        """Returns a patch of the question's tokens as one of the new tokens.

        An answer's tokens are edited as the question's last is, or the picture would come back in
        the second of them. A source has never seen them, so they look at it where they would look.
        """
        asked, asking = self._asked, len(self._visible)

        def with_last_repeated(by_token: Tensor) -> Tensor:
            by_token = by_token[(None,) * (5 - by_token.ndim)]
            last = by_token.shape[2] - 1
            return by_token[:, :, [min(n, last) if n < asked else last for n in range(asking)]]

        def with_answers(source: Reading) -> Reading:
            known = source.attention[:, :, :asked].expand_as(self.attention[:, :, :asked])
            return Reading(torch.cat([known, self.attention[:, :, asked:]], 2), source.values)

        layer, strength, source = patch
        if isinstance(source, Tensor):
            return HeadPatch(layer, with_last_repeated(strength), with_last_repeated(source))
        return HeadPatch(layer, with_last_repeated(strength), list(map(with_answers, source)))


def reading_of(attention: Tensor, pictures: KeysAndValues) -> Reading:
    """Returns attention to the picture's places with their values, for each head apart."""
    heads, places = attention.shape[-2:]
    values = pictures.values[:, :, -places:]
    return Reading(attention, values.repeat_interleave(heads // values.shape[1], 1).unbind())


def _by_token(by_key_head: Tensor, tokens: int) -> Tensor:
    """Turns (P, V, K, G · Q, …) into (P, V, Q, H, …)."""
    return torch.unflatten(by_key_head, 3, (-1, tokens)).flatten(2, 3).transpose(2, 3)


def _attention(
    module: nn.Module,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attention_mask: Tensor | None,
    *,
    scaling: float,
    attend: PictureAttention | TextAttention,
    **unused: object,
) -> Attended:
    return attend(queries, KeysAndValues(keys, values), scaling)


AttentionInterface.register(NAME, _attention)
