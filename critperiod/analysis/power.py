"""How often a repeat of a study would reach each verdict, estimated by resampling its pairs.

A draw takes whole pairs, with replacement, so that a pair's three gaps stay together.
"""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from critperiod.analysis.contrasts import gaps, select
from critperiod.analysis.paired import Estimate, many_intervals
from critperiod.analysis.scores import Floats
from critperiod.analysis.verdict import Course, Kind, course_steps
from critperiod.store.study import Study
from critperiod.world.randomness import generator

SIZES = (6, 12, 20, 40)
DRAWS = 500


def pair_gaps(study: Study) -> Floats:
    """What the verdict reads, as (pair, 3): the gaps after the blocks, tail and extension."""
    spec = study.spec
    values = select(study, "text", spec.primary.split, spec.primary.foil)
    steps = filter(None, course_steps(spec).values())
    table = np.column_stack([gaps(values, spec.contrasts[0], step) for step in steps])
    return np.compress(np.isfinite(table).all(1), table, axis=0)


def verdict_shares(observed: Floats, pairs: int, draws: int = DRAWS) -> dict[Kind, float]:
    """The share of draws of so many `pairs` that the rule gives each verdict."""
    drawn = observed[generator("power", pairs).integers(len(observed), size=(draws, pairs))]
    kinds = Counter(course.kind for course in courses(drawn))
    return {kind: kinds[kind] / draws for kind in get_args(Kind)}


def courses(drawn: Floats) -> Sequence[Course]:
    """`Course.of` for each of (draw, pair, 3), without the p that the rule does not read."""
    blocks, tail, extension = np.moveaxis(drawn, -1, 0)
    columns = [
        [
            Estimate(delta, low, high, np.nan, drawn.shape[1])
            for delta, low, high in zip(samples.mean(1), *many_intervals(samples), strict=True)
        ]
        for samples in (blocks, tail, extension, extension - tail / 2)
    ]
    return [Course(*estimates) for estimates in zip(*columns, strict=True)]
