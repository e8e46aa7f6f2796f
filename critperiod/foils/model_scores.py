"""Running a pretrained model on someone's own pairs."""

from critperiod.foils.pair_scores import Pictured, Result
from critperiod.pretrained.scoring import logits
from critperiod.pretrained.sources import Progress, Source


def score_pairs(source: Source, pictured: Pictured, device: str, on_progress: Progress) -> Result:
    """Those pairs that have their images: two if every foil has one of its own, and else one."""
    pairs = pictured.pairs
    sides = 2 if all(pair.foil_image for pair in pairs) else 1
    names = [(pair.image, pair.foil_image)[:sides] for pair in pairs]
    texts = [(pair.caption, pair.foil) for pair in pairs]
    scores, cut = logits(source, pictured.images, names, texts, device, on_progress)
    notes = [f"Texts that were cut to the length that the model reads: {cut:,}."] * (cut > 0)
    return Result(source.name, pictured.scored(scores), source.revision, tuple(notes))
