"""One cell of a sweep, reduced to what a map can show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from critperiod.analysis.contrasts import by_seed, gaps, select
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.verdict import MIN_LASTING_GAP
from critperiod.store.study import Study


@dataclass(frozen=True)
class Standing:
    """The shares that a map shows, of a contrast's two arms at one step.

    Near the edge of an effect each seed tends to go one way or the other, and a mean of 0.5 may
    describe no seed. The counts tell that apart from a gap of 0.5 in all of them.
    """

    gap: Estimate
    first_ahead: int  # pairs in which the first arm leads by at least MIN_LASTING_GAP
    second_ahead: int
    first_score: float
    second_score: float

    @classmethod
    def of(cls, paired: ArrayLike, scores: tuple[float, float]) -> "Standing":
        rounded = np.asarray(paired).round(6)  # so that 0.3 − 0.2 counts as 0.1
        first, second = (int((side * rounded >= MIN_LASTING_GAP).sum()) for side in (1, -1))
        return cls(estimate(paired), first, second, *scores)

    @property
    def with_the_mean(self) -> int:
        """Pairs with such a lead on the side of the mean gap."""
        return self.first_ahead if self.gap.delta >= 0 else self.second_ahead


def standing(study: Study | None, reading: str, foil: str) -> Standing:
    """On the first contrast and the primary split. What was not measured has no pairs."""
    unmeasured = Standing.of([], (np.nan, np.nan))
    if study is None:
        return unmeasured
    spec = study.spec
    if not (spec.contrasts and reading in spec.readings and foil in spec.evaluation.foils):
        return unmeasured
    values, step = select(study, spec.share, spec.primary.split, foil), spec.readings[reading]
    first, second = (float(by_seed(values, arm, step).mean()) for arm in spec.contrasts[0])
    return Standing.of(gaps(values, spec.contrasts[0], step), (first, second))
