"""What a stream of training batches contains."""

import numpy as np
import pandas as pd

from critperiod.curriculum import BatchId, batch
from critperiod.spec.study import Stream
from critperiod.spec.vocabulary import COLORS, SHAPES
from critperiod.store.study import Study


def describe_stream(stream: Stream, has_held_out: bool) -> str:
    sentences = [
        "Captions are spatially true."
        if stream.clause_order == "spatial"
        else "The two phrases come in random order, so the relation word tells nothing.",
        f"Foils: {', '.join(stream.foils)}.",
    ]
    if has_held_out:
        occur = "never occur" if stream.conjunctions == "seen" else "do occur"
        sentences.append(f"Held-out conjunctions (★) {occur}.")
    if stream.grayscale:
        sentences.append("Images are gray, though captions still name colors.")
    if stream.bias:
        sentences.append("Each shape mostly has its usual color.")
    return " ".join(sentences)


def conjunction_counts(study: Study, seed: int, stream: str, batches: int) -> pd.DataFrame:
    """How often each color and shape occur together in a stream's first batches."""
    counts = np.zeros((len(COLORS), len(SHAPES)), np.int64)
    for number in range(batches):
        scenes = batch(study.spec, seed, BatchId(stream, number)).a
        np.add.at(counts, (scenes.color, scenes.shape), 1)
    index = pd.MultiIndex.from_product([COLORS, SHAPES], names=["color", "shape"])
    return pd.DataFrame({"objects": counts.ravel()}, index).reset_index()
