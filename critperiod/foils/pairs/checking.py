"""Runs a language model and then a picture model on a user's pairs, a few pairs at a time.

The results so far are handed over after each batch. They lie in the models' cache too, so a run
that was stopped resumes.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np

from critperiod.analysis.notation import counted
from critperiod.errors import CritperiodError
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.rules import texts_of
from critperiod.foils.pairs.scoring import PairsWithImages
from critperiod.pretrained.defaults import SECONDS_PER_PAIR
from critperiod.pretrained.scoring import NoReadableImage, Scoring, answers_questions, likelihoods
from critperiod.pretrained.sources import ModelFiles, Progress

_PAIRS_TO_READ = 256  # in one batch of the language model
_PICTURES_TO_MATCH = 16  # in one batch of a CLIP-like model; one that answers takes each alone
_RECENT_BATCHES = 9  # the pace is taken from so many, since other work may slow the processor
_SMALL_SIDE = 64  # a JPEG is decoded faster when it is shrunk


class CheckUpdate(NamedTuple):
    """The results so far, and how far the work has come."""

    evidence: Evidence
    stage: str  # what is being done, in words
    done: int  # how many pairs this stage has finished
    total: int
    seconds_left: float | None  # for all stages; None while a model's pace is unknown
    has_computed: bool  # whether this stage's model has had work that the cache did not have


class _Stage(NamedTuple):
    """One model's work on all the pairs."""

    name: str
    model: str
    batches: list[list[int]]  # of the pairs' indices
    run: Callable[[Evidence, list[int], Progress], Evidence]  # adds one batch's results

    @property
    def total(self) -> int:
        return sum(map(len, self.batches))


def check_pairs(
    pairs: Sequence[Pair],
    with_images: PairsWithImages | None = None,
    language_model: ModelFiles | None = None,
    picture_model: ModelFiles | None = None,
    device: str = "auto",
) -> Iterator[CheckUpdate]:
    """Yields an update as each stage begins and after each batch. The last one has all results.

    `pairs` are all of a file's. The picture model scores those that are `complete` in
    `with_images`; without that model, their pictures are only opened, to find unreadable ones.
    No later batch changes an update, so another thread may read it. To stop, ask for no more.
    """
    stages = []
    if language_model:
        batches = _in_batches([[index] for index in range(len(pairs))], _PAIRS_TO_READ)
        read = partial(_read_texts, pairs, language_model, device)
        stages.append(_Stage("Reading the texts", language_model.name, batches, read))
    if with_images:
        stages.append(_picture_stage(with_images, picture_model, device))
    evidence = Evidence(picture_problems=with_images.missing if with_images else {})
    for number, stage in enumerate(stages, 1):
        later = [(each.model, each.total) for each in stages[number:]]
        pace = _Pace(stage.model)
        done, total = 0, stage.total
        yield CheckUpdate(evidence, stage.name, done, total, pace.seconds_left(total, later), False)
        for batch in stage.batches:
            evidence = pace.measure(partial(stage.run, evidence, batch), len(batch))
            done += len(batch)
            seconds_left = pace.seconds_left(total - done, later)
            yield CheckUpdate(evidence, stage.name, done, total, seconds_left, pace.has_measured)


def estimate_seconds(work: Sequence[tuple[str, int]]) -> float | None:
    """Estimates how long some models take on one core, from each one's name and its pairs.

    It is None if one of them was never timed. What the cache already has takes next to no time.
    """
    work = [(model.partition("@")[0], pairs) for model, pairs in work if model and pairs]
    if any(model not in SECONDS_PER_PAIR for model, _ in work):
        return None
    return sum(SECONDS_PER_PAIR[model] * pairs for model, pairs in work)


def describe_time(seconds: float) -> str:
    """Puts an estimate in words, such as "about 12 minutes"."""
    minutes = round(seconds / 60)
    if not minutes:
        return "under a minute"
    if minutes < 90:
        return f"about {counted(minutes, 'minute')}"
    return f"about {counted(round(minutes / 60), 'hour')}"


class _Pace:
    """How long a model takes for a pair on this computer."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._seconds: list[float] = []  # for a pair, in each batch that the cache did not have

    @property
    def has_measured(self) -> bool:
        return bool(self._seconds)

    def measure(self, run: Callable[[Progress], Evidence], pairs: int) -> Evidence:
        """Runs a batch, and notes its time if the model had to work."""
        reports: list[str] = []  # the cache reports progress only on what it has to compute
        start = time.monotonic()
        evidence = run(lambda stage, done, total: reports.append(stage))
        if reports:
            self._seconds.append((time.monotonic() - start) / pairs)
        return evidence

    def seconds_left(self, pairs: int, later: Sequence[tuple[str, int]]) -> float | None:
        """Estimates the time for so many more pairs, and for the `later` work of other models."""
        if len(self._seconds) < 2:  # the first batch also loads the model
            return estimate_seconds([(self._model, pairs), *later])
        afterwards = estimate_seconds(later)
        if afterwards is None:
            return None
        return median(self._seconds[1:][-_RECENT_BATCHES:]) * pairs + afterwards


def _picture_stage(with_images: PairsWithImages, model: ModelFiles | None, device: str) -> _Stage:
    """Plans the work on the pictures. Pairs of one picture share a batch, so it is read once."""
    by_picture = defaultdict[str, list[int]](list)
    for index in with_images.complete:
        by_picture[with_images.file.pairs[index].image].append(index)
    size = 1 if model and answers_questions(model) else _PICTURES_TO_MATCH
    batches = _in_batches(list(by_picture.values()), size)
    if not model:
        return _Stage("Opening the pictures", "", batches, partial(_open_pictures, with_images))
    score = partial(_score_pictures, with_images, model, device)
    return _Stage("Looking at the pictures", model.name, batches, score)


def _in_batches(groups: list[list[int]], size: int) -> list[list[int]]:
    """Joins each `size` groups of indices into one batch."""
    return [
        [index for group in groups[start : start + size] for index in group]
        for start in range(0, len(groups), size)
    ]


def _read_texts(
    pairs: Sequence[Pair],
    model: ModelFiles,
    device: str,
    evidence: Evidence,
    batch: list[int],
    on_progress: Progress,
) -> Evidence:
    known = evidence.likelihoods
    values = np.full((2, len(pairs), 2), np.nan) if known is None else known.copy()
    texts = texts_of([pairs[index] for index in batch])
    values[:, batch] = likelihoods(model, texts, device, on_progress).reshape(2, -1, 2)
    return replace(evidence, likelihoods=values)


def _score_pictures(
    with_images: PairsWithImages,
    model: ModelFiles,
    device: str,
    evidence: Evidence,
    batch: list[int],
    on_progress: Progress,
) -> Evidence:
    """Scores a batch. A pair whose texts differ only past what the model reads stays unscored."""
    pairs = with_images.file.pairs
    names = [with_images.image_names(index) for index in batch]
    texts = [(pairs[index].caption, pairs[index].foil) for index in batch]
    try:
        logits = Scoring(model, with_images.images, device, on_progress).logits(names, texts)
    except NoReadableImage:
        return _open_pictures(with_images, evidence, batch, on_progress)
    known = evidence.picture_scores
    scores = np.full((len(pairs), len(names[0]), 2), np.nan) if known is None else known.copy()
    scores[batch] = np.where(logits.cut_alike[:, None, None], np.nan, logits.values)
    evidence = replace(evidence, picture_scores=scores)
    return _with_unreadable(evidence, with_images, batch, logits.unreadable)


def _open_pictures(
    with_images: PairsWithImages, evidence: Evidence, batch: list[int], _: Progress
) -> Evidence:
    unreadable = {}
    for name in {name for index in batch for name in with_images.image_names(index)}:
        try:
            with_images.images.open(name, _SMALL_SIDE)
        except CritperiodError as error:
            unreadable[name] = str(error)
    return _with_unreadable(evidence, with_images, batch, unreadable)


def _with_unreadable(
    evidence: Evidence, with_images: PairsWithImages, batch: list[int], unreadable: dict[str, str]
) -> Evidence:
    """Adds a problem for each pair of the batch that has one of the `unreadable` pictures."""
    problems = {
        index: unreadable[name]
        for index in batch
        for name in with_images.image_names(index)
        if name in unreadable
    }
    if not problems:
        return evidence
    return replace(evidence, picture_problems={**evidence.picture_problems, **problems})
