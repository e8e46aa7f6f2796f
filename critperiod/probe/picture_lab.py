"""A lab for BLIP: two pictures, one question and two answers.

The unedited pass is made once. It is the source of patches, and an edited pass goes on from it at
the first edited layer. Axes are named as in `pretrained/blip.py`.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device
from critperiod.pretrained import sources
from critperiod.pretrained.blip import Blip, Patch, Pause, Tokens, load_blip
from critperiod.pretrained.pictures import Given, pair, shrunk
from critperiod.probe.adapter import BaseLab, Recording, Variants, as_edits
from critperiod.spec.edit import SOURCES, Edit, EditSource
from critperiod.spec.model import Site
from critperiod.world.randomness import generator

MAX_QUESTION = 40  # tokens; a lab keeps 0.7 MB of attention for each

_SOURCES: dict[EditSource, str] = {
    "zero": SOURCES["zero"],
    "partner": "the same question on the other picture",
    "self": SOURCES["self"],
    "noise": "noise as large as the model's own output (a control)",
}


class Reply(NamedTuple):
    scores: np.ndarray  # (picture, answer)
    said: list[str]  # of each picture
    attention: np.ndarray  # (picture, layer, token, head, row, column); the rest is on a summary


class Asked:
    """The subject of a `PictureLab`."""

    sources, groups = _SOURCES, range(1)

    def __init__(
        self,
        blip: Blip,
        pictures: Sequence[Image.Image],
        question: str,
        answers: Sequence[str] | None = None,
    ) -> None:
        self.blip, self.heads = blip, blip.heads
        self.sites = [Site(layer) for layer in blip.layers]
        self._question = blip.question_tokens(question, MAX_QUESTION)
        self.tokens = blip.names(self._question)
        given = [blip.answer_tokens(answer) for answer in answers or ()]
        if given and given[0] == given[1]:
            raise CritperiodError(f"give two different answers; both read {blip.text(given[0])!r}")
        self._pictures = [blip.picture(picture) for picture in pictures]
        self._pauses: list[Pause] = []
        self._states = blip.read(self._pictures, [self._question], trace=self._pauses)
        lengths = torch.stack([blip.value_lengths(picture) for picture in self._pictures])
        self.value_lengths = lengths.cpu().numpy()  # (picture, layer, head, patch)
        self.answers = given or self._own_answers()
        self._unedited = self._scores(self._states)[0]

    def __str__(self) -> str:
        return self.blip.source.name

    def check(self, edit: Edit) -> None:
        if edit.part != "cross":
            raise CritperiodError(f"only the cross-attention of {self} can be edited")

    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        """Variants that begin at about the same layer share a pass, a layer's heads at a time."""
        found = np.tile(self._unedited, (len(variants), 1, 1))
        edited = [n for n, edits in enumerate(variants) if any(edit.strength for edit in edits)]
        edited.sort(key=lambda index: self._first(variants[index]))
        if recording:
            found[edited] = self._scores(self._record(variants[0], recording))
        else:
            for start in range(0, len(edited), len(self.heads)):
                some = edited[start : start + len(self.heads)]
                found[some] = self._scores(self._read([variants[index] for index in some]))
        return found[:, None].repeat(len(groups), 1)

    def reply(self, edits: Sequence[Edit]) -> Reply:
        blip, trace = self.blip, list[Pause]()
        scores, said = blip.scores_and_speech(self._read([edits], trace)[:, 0], self.answers)
        looks = torch.cat([pause.attention[..., 1:] for pause in trace], 1)
        looks = looks.unflatten(-1, (blip.grid, blip.grid))
        return Reply(scores.cpu().numpy(), list(map(blip.text, said)), looks.cpu().numpy())

    def _scores(self, states: Tensor) -> np.ndarray:
        return self.blip.scores(states, self.answers).transpose(0, 1).cpu().numpy()

    def _record(self, edits: Sequence[Edit], recording: Recording) -> Tensor:
        trace, patches, outputs = list[Pause](), self._patches([edits]), {}
        states = self._read([edits], trace)
        for site, pause in zip(self.sites, trace, strict=True):
            heads = self.blip.contributions(pause)
            for _, strength, source in (each for each in patches if each.layer == site.layer):
                target = torch.zeros_like(heads) if source is None else source[:, None]
                heads = heads.lerp(target, strength[..., None])
            outputs[site] = heads[None].cpu().numpy()
            recording.attention[site] = pause.attention[None].cpu().numpy().copy()
        recording.outputs["cross"] = outputs
        return states

    def _own_answers(self) -> list[Tokens]:
        """What it says of each picture. If that is the same, its second choice for the second."""
        a, b = self.blip.say(self._states[:, 0])
        return [a, b if b != a else self.blip.say(self._states[1], not_first=a[:1])[0]]

    def _first(self, edits: Sequence[Edit]) -> int:
        return min((edit.layer for edit in edits if edit.strength), default=self.sites[-1].layer)

    def _read(self, variants: Variants, trace: list[Pause] | None = None) -> Tensor:
        first = min(map(self._first, variants))
        if trace is not None:
            trace += self._pauses[:first]
        patches, resume = self._patches(variants), self._pauses[first]
        return self.blip.read(self._pictures, [self._question], patches, resume, trace)

    def _patches(self, variants: Variants) -> list[Patch]:
        """One for all variants' nth edits of a layer that have the same source."""
        shape = len(variants), len(self.tokens), len(self.heads)
        strengths = defaultdict[tuple[int, int, EditSource], np.ndarray](lambda: np.zeros(shape))
        for index, edits in enumerate(variants):
            turns = Counter[int]()
            for edit in (edit for edit in edits if edit.strength):
                turns[edit.layer] += 1
                where = np.ix_(edit.words or range(shape[1]), edit.heads or self.heads)
                strengths[turns[edit.layer], edit.layer, edit.source][index][where] = edit.strength
        return [
            Patch(layer, self._states.new_tensor(strength), self._source(source, layer))
            for (_, layer, source), strength in sorted(strengths.items())
        ]

    def _source(self, source: EditSource, layer: int) -> Tensor | None:
        if source == "zero":
            return None
        own = self.blip.contributions(self._pauses[layer])[:, 0]
        if source == "noise":  # its sum over heads is, word by word, as long as the own output
            drawn = own.new_tensor(generator("noise", layer).standard_normal(own.shape))
            wanted, found = (heads.sum(-2).norm(dim=-1) for heads in (own, drawn))
            return torch.as_tensor(drawn * (wanted / found)[..., None, None])
        return own.flip(0) if source == "partner" else own


class PictureLab(BaseLab[Asked]):
    """A pretrained BLIP on one group, whose captions are two answers to a question.

    A score is the log-probability of an answer's tokens, without the end mark. With one picture,
    `partner` makes the other. By default the answers are the model's own.
    """

    def __init__(
        self,
        model: str | Path | sources.ModelFiles,
        pictures: Given | Sequence[Given],
        question: str,
        answers: Sequence[str] | None = None,
        *,
        partner: str | None = None,
        device: str = "cpu",
        on_progress: sources.Progress = lambda stage, done, total: None,
    ) -> None:
        if answers is not None and (isinstance(answers, str | Set) or len(answers) != 2):
            raise CritperiodError("give two answers, one for each picture, or none for its own")
        opened, device = pair(pictures, partner), choose_device(device)
        if not isinstance(model, sources.ModelFiles):
            sources.check_answerer(str(model))
            model = sources.fetch(str(model), on_progress)
        blip = load_blip(model, device)
        super().__init__(Asked(blip, opened, question, answers))
        self.source, self.pictures, self.question = model, list(map(shrunk, opened)), question
        self.tokens, self.answers = self.adapter.tokens, list(map(blip.text, self.adapter.answers))

    def ask(self, edits: Sequence[Edit] = ()) -> Reply:
        """The scores, what it says and where it looks, all from one pass."""
        self.check(edits := as_edits(edits))
        return self.adapter.reply(edits)
