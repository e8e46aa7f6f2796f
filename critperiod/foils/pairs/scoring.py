"""Scores a user's pairs with a pretrained model, after joining them to their images."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from critperiod.analysis.scores import Floats
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.foils.families.sets import key_of
from critperiod.foils.layouts import PAIRS
from critperiod.foils.pairs.images import ImageFiles, JoinedImages
from critperiod.foils.pairs.reading import Pair, PairFile, units_of
from critperiod.foils.scores.metrics import narrowest_lead
from critperiod.foils.scores.reading import GroupScores, named_scores, set_names
from critperiod.pretrained.scoring import Scoring, answers_questions, scoring_question
from critperiod.pretrained.sources import ModelFiles, Progress
from critperiod.tables.table import quote


class PairsWithImages(NamedTuple):
    """A file's pairs, joined to their images."""

    file: PairFile
    images: JoinedImages
    complete: list[int]  # the indices of the pairs that have all their images
    missing: dict[int, str]  # by the index of each other pair, why it lacks an image
    sides: int  # the images of a pair: 2 if foils have their own, and otherwise 1

    @property
    def pairs(self) -> list[Pair]:
        """The pairs that have all their images."""
        return [self.file.pairs[index] for index in self.complete]

    @property
    def problem(self) -> str:
        """What is wrong with the other pairs. It is empty if there are none."""
        if not self.missing:
            return ""
        index, why = next(iter(self.missing.items()))
        return (
            f"Pairs with no picture: {len(self.missing):,}. "
            f"The first is id {quote(self.file.pairs[index].id)}. {why}"
        )

    def image_names(self, index: int) -> tuple[str, ...]:
        """Returns the names of the images that the pair at this index is scored with."""
        pair = self.file.pairs[index]
        return (pair.image, pair.foil_image)[: self.sides]


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, from a file or from the model itself."""

    name: str
    scored: GroupScores
    revision: str = ""  # the model's revision, if it was run here
    notes: tuple[str, ...] = ()
    pairs: list[Pair] | None = None  # the pair of each id, if the model was run here

    def table(self, pairs: list[Pair] | None = None) -> pd.DataFrame:
        """Returns rows that can be read as scores again, with the texts of `pairs` if given."""
        table = self.scored.table().assign(passes=narrowest_lead(self.scored.scores) > 0)
        if pairs:
            texts = pd.DataFrame(pairs).drop(columns="id")
            table = table.join(texts.loc[:, (texts != "").any()])
        return table.assign(model=self.name, revision=self.revision) if self.revision else table


def join_images(file: PairFile, files: ImageFiles) -> PairsWithImages:
    """Finds each pair's images among `files`, or inside the pairs' own file."""
    if not any(pair.image for pair in file.pairs):
        raise AmbiguousInput(f"which column names the pictures? {file.table.preview()}", "image")
    for column in file.columns.ignored:
        if not file.choices.box and PAIRS.role_of(column) == "box":
            raise AmbiguousInput(
                f"should the pictures be cropped to {quote(column)}? Choose it as the box if it "
                "holds x, y, width and height in pixels, or else choose none.",
                "box",
            )
    sides = 2 if any(pair.foil_image for pair in file.pairs) else 1
    names = [(pair.image, pair.foil_image)[:sides] for pair in file.pairs]
    images = files.join((name for pair_names in names for name in pair_names), file.images)
    missing = {
        index: images.missing[name]
        for index, pair_names in enumerate(names)
        for name in pair_names
        if name in images.missing
    }
    complete = [index for index in range(len(names)) if index not in missing]
    return PairsWithImages(file, images, complete, missing, sides)


def scores_of(file: PairFile, indices: list[int], scores: Floats) -> GroupScores:
    """Gives the `scores` of the pairs at these indices their ids, texts, images and labels."""
    pairs = [file.pairs[index] for index in indices]
    rows = [file.rows[index] for index in indices]
    _, sets = set_names(file.table)
    keys = [
        key_of(sets[row] if sets else "", pair.id) for pair, row in zip(pairs, rows, strict=True)
    ]
    labels = [file.labels[index] for index in indices] if file.labels else []
    texts = [[pair.caption, pair.foil] for pair in pairs]
    images = [pair.image for pair in pairs]
    return named_scores(keys, scores, labels, texts, images, units_of(pairs, rows))


def score_pairs(
    source: ModelFiles, with_images: PairsWithImages, device: str, on_progress: Progress
) -> ModelScores:
    """Runs a model on the pairs that have their images. A note counts those that it leaves out."""
    pairs = with_images.pairs
    names = [with_images.image_names(index) for index in with_images.complete]
    texts = [(pair.caption, pair.foil) for pair in pairs]
    logits = Scoring(source, with_images.images, device, on_progress).logits(names, texts)

    unreadable = np.isnan(logits.values).any((1, 2))
    cut_alike = logits.cut_alike & ~unreadable
    notes = []
    if answers_questions(source):
        asked = scoring_question(source, "…")
        notes.append(f'A score is yes less no, as log-probabilities, to "{asked}"')
    if logits.cut:
        notes.append(f"Texts that were cut to the length that the model reads: {logits.cut:,}.")
    if cut_alike.any():
        notes.append(
            f"Unscorable pairs, which differ only past the cut: {cut_alike.sum():,}. "
            f"The first is id {quote(pairs[cut_alike.argmax()].id)}."
        )
    if unreadable.any():
        notes.append(
            f"Pairs left out because a picture cannot be read: {unreadable.sum():,}. "
            + next(iter(logits.unreadable.values()))
        )
    usable = np.flatnonzero(~(unreadable | cut_alike))
    if not len(usable):
        raise CritperiodError(" ".join(["No pair can be scored.", *notes]))
    with_images = with_images._replace(complete=[with_images.complete[index] for index in usable])
    scored = scores_of(with_images.file, with_images.complete, logits.values[usable])
    return ModelScores(source.name, scored, source.revision, tuple(notes), with_images.pairs)
