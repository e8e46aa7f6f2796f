"""Passes over the text that follows a picture, through the language model's own layers.

A pass holds a question and any number of answers at once. The answers form a tree: each of their
tokens sees the picture, the question and its own answer's earlier tokens. So one pass scores them
all, and can be continued when the model says something else.

Axes are those of `attention.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from critperiod.model.reading import HeadPatch, Reading
from critperiod.pretrained.answerer import Tokens
from critperiod.pretrained.tokens.attention import KeysAndValues, TextAttention, reading_of
from critperiod.pretrained.tokens.families import Family


class Seen(NamedTuple):
    """What a model keeps of some pictures. It depends on no question, since they come first."""

    layers: list[KeysAndValues]  # each (P, K, M, E)
    places: int
    next_position: int


class LayerRecord(NamedTuple):
    """What one layer did with the text."""

    inputs: Tensor  # (P, V, L, D); a pass can go on from here
    memory: KeysAndValues
    attention: Tensor  # (P, V, T, H, N), of the question's tokens


@dataclass(frozen=True)
class TextPass:
    """A finished pass. Its methods return new ones, so threads can share it."""

    model: Any
    family: Family
    seen: Seen
    asked: int  # T; the question's tokens come first
    beginnings: tuple[Tokens, ...] = ()  # of answers; the last token of each follows, in this order
    patches: Sequence[HeadPatch] = ()
    layers: Sequence[LayerRecord] = ()
    # (P, V, 1 + beginnings, D), from the question's last token on
    outputs: Tensor = field(default_factory=Tensor)

    @classmethod
    def over(
        cls,
        model: Any,
        family: Family,
        seen: Seen,
        questions: Sequence[Tokens],
        beginnings: Iterable[Tokens] = (),
    ) -> Self:
        """Runs equally long questions, as variants, and these beginnings of answers."""
        planned = cls(model, family, seen, len(questions[0]), _with_their_beginnings(beginnings))
        answers = tuple(beginning[-1] for beginning in planned.beginnings)
        return planned._run(planned._embed([question + answers for question in questions]))

    def edited(self, patches: Sequence[HeadPatch]) -> Self:
        """Runs this unedited pass again with patches, from the first layer that they change."""
        if not patches:
            return self
        first = min(patch.layer for patch in patches)
        states = self.layers[first].inputs.expand(-1, patches[0].strength.shape[1], -1, -1)
        return replace(self, patches=patches)._run(states, first)

    def continued(self, beginnings: Iterable[Tokens]) -> Self:
        """Adds beginnings of answers to a single variant, and runs only their new tokens."""
        new = [each for each in _with_their_beginnings(beginnings) if each not in self.beginnings]
        if not new:
            return self
        planned = replace(self, beginnings=(*self.beginnings, *new))
        return planned._run(self._embed([tuple(beginning[-1] for beginning in new)]))

    def kept(self) -> list[Tensor]:
        """Returns the pictures' keys and values, and what each layer recorded of the text."""
        of_text = [(layer.inputs, *layer.memory, layer.attention) for layer in self.layers]
        return [tensor for tensors in (*self.seen.layers, *of_text) for tensor in tensors]

    def reading(self, layer: int) -> Reading:
        """Returns what a layer's heads read from the picture at the question's tokens."""
        return reading_of(self.layers[layer].attention, self.seen.layers[layer])

    def next_log_probs(self, beginnings: Sequence[Tokens]) -> Tensor:
        """Returns what may follow each beginning, as (P, V, beginning, vocabulary)."""
        rows = [((), *self.beginnings).index(beginning) for beginning in beginnings]
        states = self.model.get_decoder().norm(self.outputs[:, :, rows])
        log_probs: Tensor = self.model.lm_head(states).log_softmax(-1)
        return log_probs

    def _embed(self, rows: Sequence[Tokens]) -> Tensor:
        tokens = torch.tensor(rows, device=self.model.device)
        states: Tensor = self.model.get_input_embeddings()(tokens)
        return states.expand(len(self.seen.layers[0].keys), -1, -1, -1)

    def _run(self, states: Tensor, first: int = 0) -> Self:
        """Runs the text's last tokens, whose `states` are the input of layer `first`."""
        decoder = self.model.get_decoder()
        done = self.asked + len(self.beginnings) - states.shape[2]  # tokens that are not run again
        asked = max(0, self.asked - done)
        visible = self._visible()[done:].to(states.device)
        positions = self.seen.next_position + visible.sum(1) - 1
        rotation = decoder.rotary_emb(states, self.family.text_positions(positions))
        records = list(self.layers[:first])
        for number, layer in list(enumerate(decoder.layers))[first:]:
            earlier = self.layers[number] if done else None
            attend = TextAttention(
                self.seen.layers[number],
                self.seen.places,
                earlier.memory if earlier else None,
                visible,
                asked,
                [patch for patch in self.patches if patch.layer == number],
            )
            outputs = layer(states.flatten(0, 1), position_embeddings=rotation, attend=attend)
            if earlier:
                inputs, attention = torch.cat([earlier.inputs, states], 2), earlier.attention
            else:
                inputs, attention = states, attend.attention[:, :, :asked]
            records.append(LayerRecord(inputs, attend.memory, attention))
            states = outputs.view(states.shape)
        outputs = torch.cat([self.outputs, states], 2) if done else states[:, :, asked - 1 :]
        return replace(self, layers=records, outputs=outputs)

    def _visible(self) -> Tensor:
        """Returns which tokens of the text each one sees, as (L, L)."""
        length = self.asked + len(self.beginnings)
        visible = torch.ones(length, length, dtype=torch.bool).tril()
        for row, beginning in enumerate(self.beginnings, self.asked):
            is_part = [beginning[: len(other)] == other for other in self.beginnings]
            visible[row, self.asked :] = torch.tensor(is_part)
        return visible


def _with_their_beginnings(answers: Iterable[Tokens]) -> tuple[Tokens, ...]:
    """Returns the answers and all that they begin with, each once and none empty."""
    return tuple(sorted({each[: n + 1] for each in answers for n in range(len(each))}))
