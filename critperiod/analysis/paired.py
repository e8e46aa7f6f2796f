"""Paired statistics. The seed is the unit: each gap is one seed's difference between two arms.

Resamples are seeded and shared by all samples of one size, so a statistic is one matrix product.
The tests check both methods against SciPy's.
"""

import math
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from critperiod.analysis.scores import Floats
from critperiod.world.randomness import generator

RESAMPLES = 10_000
MIN_PAIRS = 6  # with fewer, no sign-flip p can be under 0.05
EXACT_UP_TO = 13  # 2¹³ sign patterns are still fewer than RESAMPLES


@dataclass(frozen=True)
class Estimate:
    """A mean gap, its 95% interval and its two-sided p. With one pair only the mean exists."""

    delta: float
    low: float
    high: float
    p: float
    pairs: int

    @property
    def clearly_above(self) -> bool:
        return self.low > 0 and self.p < 0.05

    @property
    def clearly_below(self) -> bool:
        return self.high < 0 and self.p < 0.05

    @property
    def clear(self) -> bool:
        return self.clearly_above or self.clearly_below

    @property
    def evidence(self) -> str:
        if self.pairs < 2:
            return "too few pairs for a test"
        return f"{'p < 0.001' if self.p < 0.001 else f'p = {self.p:.3f}'}, {self.pairs} pairs"

    def __str__(self) -> str:
        if self.pairs < 2:
            return f"{signed(self.delta)} (one pair, no interval)" if self.pairs else "not measured"
        return f"{signed(self.delta)} [{signed(self.low)}, {signed(self.high)}]"


def estimates_in(rows: pd.DataFrame) -> list[Estimate]:
    """From a table that has a column for each field."""
    names = [field.name for field in fields(Estimate)]
    return [Estimate(*row) for row in rows[names].itertuples(index=False)]


def signed(value: float, digits: int = 2) -> str:
    """With a sign, and one more digit where rounding would hide which side of 0 it lies on."""
    digits += 5 * 10 ** -(digits + 2) <= abs(value) < 5 * 10 ** -(digits + 1)
    text = f"{value:+.{digits}f}"
    return text[1:] if float(text) == 0 else text.replace("-", "−")


@lru_cache(maxsize=8)
def _bootstrap_counts(size: int) -> Floats:
    counts = generator("bootstrap", size).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return counts.astype(np.float64)


@lru_cache(maxsize=8)
def _signs(size: int) -> Floats:
    if size <= EXACT_UP_TO:
        flips = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
    else:
        flips = generator("signs", size).integers(2, size=(RESAMPLES, size))
        flips[0] = 0  # the observed pattern counts, so p is never 0
    return np.asarray(1 - 2 * flips, np.float64)


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of the finite values, with its 95% percentile bootstrap interval."""
    sample = _finite(values)
    if len(sample) < 2:
        return (float(sample[0]) if len(sample) else math.nan), math.nan, math.nan
    low, high = np.percentile(_bootstrap_counts(len(sample)) @ sample / len(sample), [2.5, 97.5])
    return float(sample.mean()), float(low), float(high)


def estimate(gaps: ArrayLike) -> Estimate:
    """`pairs` counts the finite gaps, so a diverged run shows as a missing pair."""
    sample = _finite(gaps)
    p = math.nan
    if len(sample) >= 2:
        slack = 1e-12 * np.abs(sample).sum()  # rounding must not break a tie
        p = float(np.mean(np.abs(_signs(len(sample)) @ sample) >= abs(sample.sum()) - slack))
    return Estimate(*mean_interval(sample), p, len(sample))


def _finite(values: ArrayLike) -> Floats:
    sample = np.asarray(values, np.float64)
    return sample[np.isfinite(sample)]
