"""The adapter for every pretrained model that answers a question about two pictures.

It turns edits into patches, and knows no architecture. Axes are named as in
`model/reading.py`.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from math import inf, prod

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.reading import HeadPatch, Reading, patch_heads
from critperiod.pretrained.answerer import Answerer, Reply, Tokens
from critperiod.probe.adapter import Recording, Variants
from critperiod.probe.gradient import lead_slopes
from critperiod.probe.masks import Mask, array_by_head, edit_masks
from critperiod.probe.sources import noise_like
from critperiod.spec.edit import ARRAY_SOURCE, SOURCES, Edit, EditSource
from critperiod.spec.model import Site
from critperiod.world.randomness import generator

MAX_QUESTION = 40  # tokens; a lab keeps 0.7 MB of attention for each


class PictureAdapter:
    """A pretrained model on one group: two pictures, a question and two answers."""

    groups = range(1)
    sources: Mapping[EditSource, str] = {
        "zero": SOURCES["zero"],
        "mean": "the average of the outputs for the two pictures",
        "partner": "the output for the same question on the other picture",
        "question": "the output for the other question on the same picture",
        "self": SOURCES["self"],
        "noise": "random numbers as large as the model's own output (a control)",
        **ARRAY_SOURCE,
    }

    def __init__(
        self,
        model: Answerer,
        pictures: Sequence[Image.Image],
        question: str,
        answers: Sequence[str] | None = None,
        other_question: str | None = None,
    ) -> None:
        asked = [model.question_tokens(question, MAX_QUESTION)]
        if other_question is not None:
            asked.append(model.question_tokens(other_question, MAX_QUESTION))
            if asked[0] == asked[1]:
                raise CritperiodError("the other question reads the same as the question")
        given = distinct_answers(model, answers)
        self.model = model
        self.heads = model.heads
        self.sites = [Site(layer) for layer in model.layers]
        prepared = model.prepare(pictures, asked)
        self._question = prepared[0]
        self._other = None if other_question is None else prepared[1]
        self.tokens = self._question.token_names
        self.grid = self._question.grid
        self.value_lengths = self._value_lengths()
        self.answers = given or self._question.default_answers()
        self._unedited = self._scores([])[0]
        kept = {id(tensor): tensor.nbytes for each in prepared for tensor in each.kept()}
        self.size = sum(kept.values()) + self.value_lengths.nbytes  # about, in bytes

    def __str__(self) -> str:
        return self.model.source.name

    def check(self, edit: Edit) -> None:
        if edit.part != "cross":
            raise CritperiodError(f"only the cross-attention of {self} can be edited")
        if edit.source == "question" and not self._other:
            raise CritperiodError("the source question needs another question to patch from")
        if edit.source == "array":
            self._user_array(edit)

    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        scores = np.tile(self._unedited, (len(variants), 1, 1))
        edited = [index for index, edits in enumerate(variants) if _first_layer(edits) < inf]
        if recording:
            scores[edited] = self._record(variants[0], recording)
        else:
            # A pass starts at its first edit, so variants that begin at about one layer share it.
            edited.sort(key=lambda index: _first_layer(variants[index]))
            for start in range(0, len(edited), len(self.heads)):
                batch = edited[start : start + len(self.heads)]
                patches = self._patches([variants[index] for index in batch])
                scores[batch] = self._scores(patches)
        return scores[:, None].repeat(len(groups), 1)

    def slopes(self, edits: Sequence[Edit], groups: Sequence[int]) -> list[tuple[Edit, np.ndarray]]:
        masks = self._masks([edits])

        def score(strengths: list[Tensor]) -> Tensor:
            patches = [
                HeadPatch(edit.layer, strength[:, None], self._source(edit))
                for (edit, _), strength in zip(masks, strengths, strict=True)
            ]
            return self._question.scores(self.answers, patches)[:, 0]

        slopes = lead_slopes(masks, score, self.model.device)
        return [(mask.edit, slope) for mask, slope in zip(masks, slopes, strict=True)]

    def reply(self, edits: Sequence[Edit]) -> Reply:
        """Returns the scores, the speech and the attention under these edits."""
        scores, spoken, readings = self._question.reply(self.answers, self._patches([edits]))
        places = prod(self.grid)
        attention = torch.cat([reading.attention[..., -places:] for reading in readings], 1)
        attention = attention.unflatten(-1, self.grid)
        said = [self.model.decode(tokens) for tokens in spoken]
        return Reply(scores.cpu().numpy(), said, attention.cpu().numpy())

    def _scores(self, patches: Sequence[HeadPatch]) -> np.ndarray:
        """Returns the scores of one pass, as (V, P, answer)."""
        return self._question.scores(self.answers, patches).transpose(0, 1).cpu().numpy()

    def _value_lengths(self) -> np.ndarray:
        """Returns how much a head would read from each place, as (P, layer, H, N)."""
        by_layer = [
            torch.stack([values.norm(dim=-1) for values in self._question.reading(layer).values])
            for layer in self.model.layers
        ]
        return torch.stack(by_layer, 1)[..., -prod(self.grid) :].cpu().numpy()

    def _record(self, edits: Sequence[Edit], recording: Recording) -> np.ndarray:
        """Fills `recording` with each layer's patched outputs, and returns the scores."""
        patches = self._patches([edits])
        scores, _, readings = self._question.reply(self.answers, patches)
        recording.outputs["cross"] = {}
        for site, reading in zip(self.sites, readings, strict=True):
            heads = self._head_outputs(site.layer, reading, patches)
            recording.outputs["cross"][site] = heads[None].cpu().numpy()
            recording.attention[site] = reading.attention[None].cpu().numpy().copy()
        return scores.cpu().numpy()

    def _head_outputs(
        self, layer: int, reading: Reading, patches: Sequence[HeadPatch] = ()
    ) -> Tensor:
        """Returns each head's part of a layer's output, as (P, V, T, H, D). They share the bias."""
        heads = patch_heads(reading, [patch for patch in patches if patch.layer == layer])
        weight, bias = self.model.output_map(layer)
        by_head = weight.unflatten(1, (len(self.heads), -1))
        outputs = torch.einsum("pvthe,dhe->pvthd", heads.values, by_head)
        if bias is not None:
            outputs = outputs + heads.bias * bias / len(self.heads)
        return outputs if heads.added is None else outputs + heads.added

    def _masks(self, variants: Variants) -> list[Mask]:
        return edit_masks(variants, len(self.tokens), lambda part: len(self.heads), prod(self.grid))

    def _patches(self, variants: Variants) -> list[HeadPatch]:
        return [
            HeadPatch(edit.layer, self._tensor(strengths[None]), self._source(edit))
            for edit, strengths in self._masks(variants)
        ]

    def _source(self, edit: Edit) -> Sequence[Reading] | Tensor:
        """Returns what an edit puts in place of its layer's heads; see `HeadPatch`."""
        if edit.source == "zero":
            return []
        if edit.source == "array":
            return self._tensor(self._user_array(edit)[0])
        if edit.source == "question":
            assert self._other
            other = self._other.reading(edit.layer)
            counterparts = align_tokens(self.tokens, self._other.token_names)
            return [other._replace(attention=other.attention[:, :, counterparts])]
        own = self._question.reading(edit.layer)
        if edit.source == "noise":
            outputs = self._head_outputs(edit.layer, own)
            return noise_like(outputs, generator("noise", edit.layer), np.float64)
        partner = Reading(own.attention.flip(0), list(own.values)[::-1])
        return {"self": [own], "partner": [partner], "mean": [own, partner]}[edit.source]

    def _user_array(self, edit: Edit) -> np.ndarray:
        width = len(self.model.output_map(edit.layer).weight)
        return array_by_head(edit, (1, 2, 1, len(self.tokens)), len(self.heads), width)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self.model.device)


def distinct_answers(model: Answerer, answers: Sequence[str] | None) -> list[Tokens]:
    """Returns the tokens of two answers, if there are any. Refuses two that read the same."""
    given = [model.answer_tokens(answer) for answer in answers or ()]
    if given and given[0] == given[1]:
        raise CritperiodError(f"give two different answers; both read {model.decode(given[0])!r}")
    return given


def align_tokens(tokens: Sequence[str], others: Sequence[str]) -> list[int]:
    """Returns, for each token of a question, the position of its counterpart in another.

    The tokens with which both begin are paired in order, and the rest from the end. Any that are
    then left over take the other question's first token after the common beginning.
    """
    pairs = zip(tokens[:-1], others[:-1], strict=False)  # the last tokens always go together
    common = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    shift = len(others) - len(tokens)
    return [at if at < common else max(at + shift, common) for at in range(len(tokens))]


def _first_layer(edits: Sequence[Edit]) -> float:
    """Returns the first layer that the edits change, or infinity if they change none."""
    return min((edit.layer for edit in edits if edit.strength), default=inf)
