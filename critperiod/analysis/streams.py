"""What a stream of training batches contains."""

import numpy as np
import pandas as pd

from critperiod.curriculum import BatchId, batch
from critperiod.spec.vocabulary import COLORS, SHAPES
from critperiod.store.study import Study


def conjunction_counts(study: Study, seed: int, stream: str, batches: int) -> pd.DataFrame:
    """How often each color and shape occur together in a stream's first batches."""
    counts = np.zeros((len(COLORS), len(SHAPES)), np.int64)
    for number in range(batches):
        scenes = batch(study.spec, seed, BatchId(stream, number)).a
        np.add.at(counts, (scenes.color, scenes.shape), 1)
    index = pd.MultiIndex.from_product([COLORS, SHAPES], names=["color", "shape"])
    return pd.DataFrame({"objects": counts.ravel()}, index).reset_index()
