"""The adapter for every pretrained model that answers a question about two pictures.

It turns edits into patches, and knows no architecture. Axes are named as in
`pretrained/answerer.py`.
"""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.pretrained.answerer import Answerer, HeadPatch, Reply
from critperiod.probe.adapter import Recording, Variants
from critperiod.probe.masks import edit_masks
from critperiod.probe.sources import noise_like
from critperiod.spec.edit import SOURCES, Edit, EditSource
from critperiod.spec.model import Site
from critperiod.world.randomness import generator

MAX_QUESTION = 40  # tokens; a lab keeps 0.7 MB of attention for each


class PictureAdapter:
    """A pretrained model on one group: two pictures, a question and two answers."""

    groups = range(1)
    sources: Mapping[EditSource, str] = {
        "zero": SOURCES["zero"],
        "partner": "the same question on the other picture",
        "self": SOURCES["self"],
        "noise": "noise as large as the model's own output (a control)",
    }

    def __init__(
        self,
        model: Answerer,
        pictures: Sequence[Image.Image],
        question: str,
        answers: Sequence[str] | None = None,
    ) -> None:
        question_tokens = model.question_tokens(question, MAX_QUESTION)
        given = [model.answer_tokens(answer) for answer in answers or ()]
        if given and given[0] == given[1]:
            text = model.decode(given[0])
            raise CritperiodError(f"give two different answers; both read {text!r}")
        self.model = model
        self.heads = model.heads
        self.sites = [Site(layer) for layer in model.layers]
        self._question = model.prepare(pictures, question_tokens)
        self.tokens = self._question.token_names
        self.value_lengths = self._question.value_lengths
        self.answers = given or self._question.default_answers()
        self._unedited = self._question.scores(self.answers, [])[0]

    def __str__(self) -> str:
        return self.model.source.name

    def check(self, edit: Edit) -> None:
        if edit.part != "cross":
            raise CritperiodError(f"only the cross-attention of {self} can be edited")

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
                scores[batch] = self._question.scores(self.answers, patches)
        return scores[:, None].repeat(len(groups), 1)

    def reply(self, edits: Sequence[Edit]) -> Reply:
        """Returns the scores, the speech and the attention under these edits."""
        return self._question.reply(self.answers, self._patches([edits]))

    def _record(self, edits: Sequence[Edit], recording: Recording) -> np.ndarray:
        """Fills `recording` with each layer's patched outputs, and returns the scores."""
        patches = self._patches([edits])
        scores, layers = self._question.trace(self.answers, patches)
        recording.outputs["cross"] = {}
        for site, (heads, attention) in zip(self.sites, layers, strict=True):
            for layer, strength, source in patches:
                if layer == site.layer:
                    target = torch.zeros_like(heads) if source is None else source[:, None]
                    heads = heads.lerp(target, strength[..., None])
            recording.outputs["cross"][site] = heads[None].cpu().numpy()
            recording.attention[site] = attention[None].cpu().numpy().copy()
        return scores

    def _patches(self, variants: Variants) -> list[HeadPatch]:
        masks = edit_masks(variants, len(self.tokens), lambda part: len(self.heads))
        return [
            HeadPatch(
                edit.layer,
                torch.tensor(strengths, device=self.model.device),
                self._source(edit.source, edit.layer),
            )
            for edit, strengths in masks
        ]

    def _source(self, source: EditSource, layer: int) -> Tensor | None:
        """Returns what a source puts in place of a layer's heads, as (P, T, H, D)."""
        if source == "zero":
            return None
        original = self._question.head_outputs(layer)
        if source == "noise":
            return noise_like(original, generator("noise", layer), np.float64)
        return original.flip(0) if source == "partner" else original


def _first_layer(edits: Sequence[Edit]) -> float:
    """Returns the first layer that the edits change, or infinity if they change none."""
    return min((edit.layer for edit in edits if edit.strength), default=inf)
