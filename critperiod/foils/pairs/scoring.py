"""A model's scores on someone's own pairs: which pairs can have one, and the result as a table."""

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
from critperiod.pretrained.scoring import Scoring, answers_questions
from critperiod.pretrained.sources import ModelFiles, Progress, question_about
from critperiod.tables.table import quote


class PairsWithImages(NamedTuple):
    """A file's pairs, joined to their images."""

    file: PairFile
    images: JoinedImages
    complete: list[int]  # the pairs that have all their images
    problem: str  # with the others, if there are any

    @property
    def pairs(self) -> list[Pair]:
        return [self.file.pairs[index] for index in self.complete]


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, from a file or from the model itself."""

    name: str
    scored: GroupScores
    revision: str = ""  # of the model, if it was run here
    notes: tuple[str, ...] = ()
    pairs: list[Pair] | None = None  # of its ids, if the model was run here

    def table(self, pairs: list[Pair] | None = None) -> pd.DataFrame:
        """Wide rows that can be read as scores again. `pairs` are those of its ids."""
        table = self.scored.table().assign(passes=narrowest_lead(self.scored.scores) > 0)
        if pairs:
            texts = pd.DataFrame(pairs).drop(columns="id")
            table = table.join(texts.loc[:, (texts != "").any()])
        return table.assign(model=self.name, revision=self.revision) if self.revision else table


def join_images(file: PairFile, files: ImageFiles) -> PairsWithImages:
    if not any(pair.image for pair in file.pairs):
        raise AmbiguousInput(f"which column names the images? {file.table.preview()}", "image")
    for column in () if file.choices.box else file.columns.ignored:
        if PAIRS.role_of(column) == "box":
            raise AmbiguousInput(
                f"should the images be cropped to {quote(column)}? Choose it as the box if it "
                "holds x, y, width and height in pixels, or else choose none.",
                "box",
            )
    sides = 2 if any(pair.foil_image for pair in file.pairs) else 1
    names = [(pair.image, pair.foil_image)[:sides] for pair in file.pairs]
    images = files.join((name for both in names for name in both), file.images)
    lacking = {i: name for i, both in enumerate(names) for name in both if name in images.missing}
    problem = ""
    if lacking:
        index, name = next(iter(lacking.items()))
        problem = (
            f"Pairs with no image: {len(lacking):,}. "
            f"The first is id {quote(file.pairs[index].id)}. {images.missing[name]}"
        )
    return PairsWithImages(
        file, images, [i for i in range(len(names)) if i not in lacking], problem
    )


def scores_of(file: PairFile, indices: list[int], scores: Floats) -> GroupScores:
    """`scores` are those of the pairs at these indices."""
    pairs, rows = [file.pairs[i] for i in indices], [file.rows[i] for i in indices]
    _, sets = set_names(file.table)
    keys = [key_of(sets[row] if sets else "", p.id) for p, row in zip(pairs, rows, strict=True)]
    labels = [file.labels[index] for index in indices if file.labels]
    texts, images = [[p.caption, p.foil] for p in pairs], [p.image for p in pairs]
    return named_scores(keys, scores, labels, texts, images, units_of(pairs, rows))


def score_pairs(
    source: ModelFiles, pictured: PairsWithImages, device: str, on_progress: Progress
) -> ModelScores:
    """With two images if every foil has one of its own. A note counts the pairs left out."""
    pairs = pictured.pairs
    sides = 2 if all(pair.foil_image for pair in pairs) else 1
    names = [(pair.image, pair.foil_image)[:sides] for pair in pairs]
    texts = [(pair.caption, pair.foil) for pair in pairs]
    found = Scoring(source, pictured.images, device, on_progress).logits(names, texts)

    unreadable = np.isnan(found.values).any((1, 2))
    cut_alike = found.cut_alike & ~unreadable
    notes = []
    if answers_questions(source):
        notes.append(f'A score is yes less no, as log-probabilities, to "{question_about("…")}"')
    if found.cut:
        notes.append(f"Texts that were cut to the length that the model reads: {found.cut:,}.")
    if cut_alike.any():
        notes.append(
            f"Unscorable pairs, which differ only past the cut: {cut_alike.sum():,}. "
            f"The first is id {quote(pairs[cut_alike.argmax()].id)}."
        )
    if unreadable.any():
        notes.append(
            f"Pairs left out because an image cannot be read: {unreadable.sum():,}. "
            + next(iter(found.unreadable.values()))
        )
    usable = np.flatnonzero(~(unreadable | cut_alike))
    if not len(usable):
        raise CritperiodError(" ".join(["No pair can be scored.", *notes]))
    pictured = pictured._replace(complete=[pictured.complete[index] for index in usable])
    scored = scores_of(pictured.file, pictured.complete, found.values[usable])
    return ModelScores(source.name, scored, source.revision, tuple(notes), pictured.pairs)
