"""How often a repeat of a study would reach each verdict, estimated by resampling its pairs.

A draw takes whole pairs, with replacement, so that a pair's three gaps stay together.
"""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from critperiod.analysis.paired import Estimate, many_intervals
from critperiod.analysis.scores import Floats
from critperiod.analysis.verdict import Course, Kind
from critperiod.world.randomness import generator

SIZES = (6, 12, 20, 40)
DRAWS = 500


def verdict_shares(
    observed: Floats, pairs: int, smallest: float, draws: int = DRAWS
) -> dict[Kind, float]:
    """How often draws of so many `pairs`, from gaps as (pair, 3), get each verdict."""
    drawn = observed[generator("power", pairs).integers(len(observed), size=(draws, pairs))]
    kinds = Counter(course.kind for course in courses(drawn, smallest))
    return {kind: kinds[kind] / draws for kind in get_args(Kind)}


def courses(drawn: Floats, smallest: float) -> Sequence[Course]:
    """`Course.of` for each of (draw, pair, 3), without the p that the rule does not read."""
    blocks, tail, extension = np.moveaxis(drawn, -1, 0)
    columns = [
        [
            Estimate(delta, low, high, np.nan, drawn.shape[1])
            for delta, low, high in zip(samples.mean(1), *many_intervals(samples), strict=True)
        ]
        for samples in (blocks, tail, extension, extension - tail / 2)
    ]
    return [Course(a, b, c, d, smallest) for a, b, c, d in zip(*columns, strict=True)]
