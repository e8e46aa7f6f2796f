"""The search for the heads that carry a pretrained model's answer.

Heads are ranked on some pairs, and tested on others against random heads. Every number that comes
out is from an edited pass: a gradient at most says which heads are worth one. Results are cached
by pair and edit, so a second run resumes.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from critperiod.model.device import choose_device
from critperiod.pretrained.answerer import Tokens, load_answerer
from critperiod.pretrained.cache import ResultBatches, cached_rows
from critperiod.pretrained.sources import ModelFiles
from critperiod.probe.adapter import Variants
from critperiod.probe.base_lab import BaseLab
from critperiod.probe.picture_adapter import MAX_QUESTION, PictureAdapter, distinct_answers
from critperiod.spec.edit import Edit, EditSource
from critperiod.world.randomness import generator

Head = tuple[int, int]  # its layer, and its number there
Leads = dict[str, list[list[float]]]  # by the name of an edit, as (group, picture of each pair)


class QuestionPair(NamedTuple):
    """Two pictures with a question. They are opened only if a result is not in the cache."""

    open: Callable[[], Sequence[Image.Image]]
    identity: bytes  # differs whenever the pictures do
    question: str
    answers: Sequence[str] | None  # the true one for each picture; by default the model's own
    other_question: str | None = None


class Ranking(NamedTuple):
    """The mean margin of some pairs, unedited and with each measured head patched alone."""

    intact: float
    patched: dict[Head, float]

    @property
    def heads(self) -> list[Head]:
        """The heads, by how far they move the margin toward its opposite."""
        return sorted(self.patched, key=lambda head: self.patched[head] * np.sign(self.intact))


class Trial(NamedTuple):
    """A set of heads to test, with what it is compared to.

    Its leads are named "SOURCE LABEL SET", where the set is `chosen`, `other` or a control.
    """

    label: str
    chosen: Sequence[Head]
    sources: Sequence[EditSource] = ("partner",)
    controls: Collection[str] = ("random", "beside")  # see `draw_controls`
    other: Sequence[Head] = ()  # a set that was chosen for something else
    spared: Collection[Head] = ()  # are never drawn as controls
    held: Sequence[Head] = ()  # keep their unedited output during the edit


class HeadSearch:
    """Ranks and tests the heads of one model.

    Args:
        source: The model's files.
        device: Where it runs.
        visit: Gives a context for each visit to a pair, in which to count or to wait for a turn.
        kept: Holds the results in memory, in place of the models' cache on disk.
    """

    def __init__(
        self,
        source: ModelFiles,
        device: str = "cpu",
        visit: Callable[[], AbstractContextManager[object]] = nullcontext,
        kept: dict[object, np.ndarray] | None = None,
    ) -> None:
        self.model = load_answerer(source, choose_device(device))
        self.all_heads = list(product(self.model.layers, self.model.heads))
        self._visit, self._kept = visit, kept

    def tokens(self, pair: QuestionPair) -> list[Tokens]:
        """Returns a pair's texts as the model reads them, and refuses any that it cannot."""
        questions = [text for text in (pair.question, pair.other_question) if text is not None]
        asked = [self.model.question_tokens(question, MAX_QUESTION) for question in questions]
        return asked + distinct_answers(self.model, pair.answers)

    def rank(
        self,
        pairs: Sequence[QuestionPair],
        source: EditSource = "partner",
        shortlist: int | None = None,
    ) -> Ranking:
        """Patches each head alone: all of them, or the `shortlist` that a gradient puts first."""
        heads = self.all_heads
        if shortlist is not None and shortlist < len(heads):
            margin, *changes = np.mean([self._estimate(pair, source) for pair in pairs], 0)
            best = np.argsort(np.sign(margin) * np.array(changes), kind="stable")[:shortlist]
            heads = [heads[index] for index in sorted(best)]
        variants = single_head_variants(heads, source)
        intact, *patched = np.mean([self.leads(pair, variants) for pair in pairs], (0, 2)).tolist()
        return Ranking(intact, dict(zip(heads, patched, strict=True)))

    def test(
        self, groups: Iterable[Sequence[QuestionPair]], trials: Sequence[Trial], name: str
    ) -> Leads:
        """Returns the leads for "intact" and for each trial's sets.

        A group is the pairs that share their pictures. Each draws random heads of its own, by its
        number and the `name` of the test.
        """
        found: Leads = {}
        for number, group in enumerate(groups):
            random = generator("heads", name, number)
            variants: dict[str, list[Edit]] = {"intact": []}
            for trial in trials:
                variants |= self._variants(trial, random)
            leads = np.hstack([self.leads(pair, list(variants.values())) for pair in group])
            for key, row in zip(variants, leads.round(3).tolist(), strict=True):
                found.setdefault(key, []).append(row)
        return found

    def leads(self, pair: QuestionPair, variants: Variants) -> np.ndarray:
        """Returns how far each picture's true answer leads the other, as (variant, picture)."""

        def ask(new: list[int]) -> ResultBatches:
            yield new, self._lab(pair).sweep([variants[index] for index in new]).reshape(-1, 4)

        keys = [[(edit.layer, edit.heads, edit.source) for edit in edits] for edits in variants]
        return true_answer_leads(self._cached(pair, "edits", keys, ask).reshape(-1, 2, 2))

    def _estimate(self, pair: QuestionPair, source: EditSource) -> np.ndarray:
        """Returns the margin, followed by each head's estimated change in it."""

        def ask(new: list[int]) -> ResultBatches:
            lab = self._lab(pair)
            changes = lab.estimate([Edit(layer=layer, source=source) for layer in lab.layers]).heads
            assert changes is not None
            yield new, np.append(lab.metrics()["margin"], changes)[None].astype(np.float32)

        return np.asarray(self._cached(pair, "estimates", [source], ask)[0])

    def _variants(self, trial: Trial, random: np.random.Generator) -> Mapping[str, list[Edit]]:
        sets = {"chosen": trial.chosen} | ({"other": trial.other} if trial.other else {})
        if trial.controls:
            candidates = [head for head in self.all_heads if head not in trial.spared]
            drawn = draw_controls(trial.chosen, candidates, random)
            sets |= {name: drawn[name] for name in trial.controls}
        held = head_edits(trial.held, "self")
        return {
            f"{source} {trial.label} {name}": head_edits(heads, source) + held
            for (name, heads), source in product(sets.items(), trial.sources)
        }

    def _lab(self, pair: QuestionPair) -> BaseLab[PictureAdapter]:
        texts = pair.question, pair.answers, pair.other_question
        return BaseLab(PictureAdapter(self.model, pair.open(), *texts))

    def _cached(
        self,
        pair: QuestionPair,
        kind: str,
        keys: Sequence[object],
        ask: Callable[[list[int]], ResultBatches],
    ) -> np.ndarray:
        """Returns a row for each key. `ask` gets the indices of those that are not cached."""
        source, texts = self.model.source, self.tokens(pair)
        contents = [pair.identity + repr((texts, key)).encode() for key in keys]
        with self._visit():
            if self._kept is None:
                return cached_rows(source, self.model.device, kind, contents, ask)
            names = [(source.revision, kind, content) for content in contents]
            if new := [index for index, name in enumerate(names) if name not in self._kept]:
                for indices, rows in ask(new):
                    self._kept |= {names[i]: row for i, row in zip(indices, rows, strict=True)}
            return np.array([self._kept[name] for name in names])


def draw_controls(
    chosen: Sequence[Head], candidates: Sequence[Head], random: np.random.Generator
) -> dict[str, list[Head]]:
    """Draws as many other heads as were chosen: at `random`, and `beside` them in their layers.

    A layer with too few other heads gives those that it has.
    """
    others = [
        candidates[index]
        for index in random.permutation(len(candidates))
        if candidates[index] not in chosen
    ]
    beside = []
    for layer, count in Counter(layer for layer, _ in chosen).items():
        beside += [head for head in reversed(others) if head[0] == layer][:count]
    return {"random": others[: len(chosen)], "beside": beside}


def head_edits(heads: Iterable[Head], source: EditSource) -> list[Edit]:
    """Returns an edit for each head."""
    return [Edit(layer=layer, heads=(head,), source=source) for layer, head in heads]


def single_head_variants(heads: Iterable[Head], source: EditSource) -> list[list[Edit]]:
    """Returns the unedited variant, and then one for each head that patches it alone."""
    return [[], *(head_edits([head], source) for head in heads)]


def true_answer_leads(scores: np.ndarray) -> np.ndarray:
    """Turns scores of (…, picture, answer) into the lead of each picture's true answer."""
    return np.asarray((scores[..., 0] - scores[..., 1]) * [1, -1], np.float64)
