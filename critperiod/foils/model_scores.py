"""Running a pretrained model on someone's own pairs."""

import numpy as np

from critperiod.errors import CritperiodError
from critperiod.foils.pair_scores import Pictured, Result
from critperiod.pretrained.scoring import logits
from critperiod.pretrained.sources import Progress, Source
from critperiod.tables.table import quote


def score_pairs(source: Source, pictured: Pictured, device: str, on_progress: Progress) -> Result:
    """With two images if every foil has one of its own. A note counts the pairs left out."""
    pairs = pictured.pairs
    sides = 2 if all(pair.foil_image for pair in pairs) else 1
    names = [(pair.image, pair.foil_image)[:sides] for pair in pairs]
    texts = [(pair.caption, pair.foil) for pair in pairs]
    found = logits(source, pictured.images, names, texts, device, on_progress)

    unreadable = np.isnan(found.values).any((1, 2))
    cut_alike = found.cut_alike & ~unreadable
    notes = []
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
    scored = pictured.scored(found.values[usable])
    return Result(source.name, scored, source.revision, tuple(notes), pictured.pairs)
