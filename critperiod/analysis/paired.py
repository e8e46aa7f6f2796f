"""Paired statistics. The seed is the unit: each gap is one seed's difference between two arms.

The sign-flip test asks how often flipping the signs of some gaps gives a mean at least as far from
0 as the real one. One pattern of flips splits the gaps in two, and it does so exactly if 0 lies
between the means of the two parts. Each pattern thus has a span of values that it speaks for: p is
the share of spans that hold 0, and the interval is every value that 5% of the spans hold. The two
are one computation, so they cannot disagree.
"""

import math
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from critperiod.analysis.notation import signed
from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.world.randomness import generator

LEVEL = 0.05
MIN_PAIRS = 6  # with fewer, no p can be under LEVEL, and so no 95% interval exists
PATTERNS = 10_000  # how many patterns of flips are drawn where there are too many to list
EXACT_UP_TO = 13  # all 2¹³ patterns are still fewer than PATTERNS


def p_text(p: float) -> str:
    """Writes a p value, such as "p = 0.031". NaN gives an empty text."""
    if math.isnan(p):
        return ""
    digits = 4 if LEVEL - 0.001 < p < LEVEL else 3  # a clear p must not round up to 0.05
    return "p < 0.001" if p < 0.001 else f"p = {p:.{digits}f}"


@dataclass(frozen=True)
class Estimate:
    """A mean gap between paired runs, with its 95% interval and its two-sided p.

    `estimate` makes one. What too few pairs cannot give is NaN. As text, it is the mean and the
    interval.

    Args:
        delta: The mean gap.
        low: The lower end of the interval. It takes 6 pairs.
        high: The upper end of the interval.
        p: The p value of the sign-flip test. It takes 2 pairs.
        pairs: How many gaps it rests on.

    Example:
        >>> import critperiod as cp
        >>> gap = cp.estimate([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
        >>> gap.pairs, gap.clear
        (6, True)
    """

    delta: float
    low: float
    high: float
    p: float
    pairs: int

    @property
    def clearly_above(self) -> bool:
        """Whether the whole interval lies above 0."""
        return self.low > 0

    @property
    def clearly_below(self) -> bool:
        """Whether the whole interval lies below 0."""
        return self.high < 0

    @property
    def clear(self) -> bool:
        """Whether the interval excludes 0, which is so exactly if p < 0.05."""
        return self.clearly_above or self.clearly_below

    @property
    def side(self) -> int:
        """+1 or −1 if it is clear, else 0."""
        return int(self.clearly_above) - int(self.clearly_below)

    @property
    def largest_magnitude(self) -> float:
        """The largest gap, of either sign, that its interval allows."""
        return max(abs(self.low), abs(self.high))

    @property
    def p_text(self) -> str:
        """The p value as text; empty if there is none."""
        return p_text(self.p)

    @property
    def with_p(self) -> str:
        """The mean, the interval and the p value as text, with two decimals."""
        return self.in_digits(2)

    def in_digits(self, digits: int) -> str:
        """Returns the text of `with_p` with so many decimals."""
        return ", ".join(filter(None, (self._interval(digits), self.p_text)))

    @property
    def evidence(self) -> str:
        """The p value and the number of pairs as text."""
        return f"{self.p_text}, {self.pairs} pairs" if self.p_text else "too few pairs for a test"

    def __str__(self) -> str:
        return self._interval(2)

    def _interval(self, digits: int) -> str:
        if not self.pairs:
            return "not measured"
        delta, low, high = (signed(value, digits) for value in (self.delta, self.low, self.high))
        if math.isnan(self.low):
            return f"{delta} (no interval under {MIN_PAIRS} pairs)"
        return f"{delta} [{low}, {high}]"


def estimates_in(rows: pd.DataFrame) -> list[Estimate]:
    """Returns an `Estimate` for each row of a table that has a column for each field."""
    names = [field.name for field in fields(Estimate)]
    return [Estimate(*row) for row in rows[names].itertuples(index=False)]


def estimate(gaps: ArrayLike) -> Estimate:
    """Estimates the mean of paired gaps, with its 95% interval and its p value.

    The test flips the signs of the gaps, and assumes only that they lie symmetrically around
    their center. The interval excludes 0 exactly if p < 0.05.

    Args:
        gaps: One number for each pair, such as each seed's Early less its Late. Those that are NaN
            or infinite are left out, so a diverged run shows as a missing pair.

    Returns:
        An `Estimate`, with `delta`, `low`, `high`, `p` and `pairs`. Under 6 pairs, `low` and
        `high` are NaN.

    Raises:
        CritperiodError: If the gaps are not numbers, or not one for each pair.

    Example:
        >>> import critperiod as cp
        >>> cp.estimate([0.1, 0.2, 0.3, 0.4, 0.5, 0.6]).with_p
        '+0.35 [+0.10, +0.60], p = 0.031'
    """
    sample = _finite_gaps(gaps)
    pairs = len(sample)
    mean = float(sample.mean()) if pairs else math.nan
    if pairs < 2:
        return Estimate(mean, math.nan, math.nan, math.nan, pairs)
    starts, ends = _spans(sample)
    p = float(np.mean((starts <= 0) & (ends >= 0)))
    if pairs < MIN_PAIRS:
        return Estimate(mean, math.nan, math.nan, p, pairs)
    needed = math.ceil(LEVEL * len(starts))
    low = np.partition(starts, needed - 1)[needed - 1]
    high = np.partition(ends, -needed)[-needed]
    return Estimate(mean, float(low), float(high), p, pairs)


def many_intervals(samples: Floats) -> tuple[Floats, Floats]:
    """Returns the lows and the highs of `estimate` for each row of `samples`.

    It is several times as fast, and good to 6 decimals. A row needs at least `MIN_PAIRS` gaps. Gaps
    on another scale than that of shares are first scaled to lie within ±1.
    """
    peak = np.abs(samples).max() or 1
    unit = 1 if 0.01 < peak <= 1 else 2 ** np.ceil(np.log2(peak))
    ordered = np.sort(samples / unit).astype(np.float32)
    parts, sizes = _parts(samples.shape[1])
    split = sizes.min(0) > 0  # the other patterns span everything
    flips = np.ascontiguousarray(parts[0, split].T, np.float32)
    flipped, kept = sizes[:, split].astype(np.float32)
    needed = math.ceil(LEVEL * sizes.shape[1]) - np.count_nonzero(~split)
    lows, highs = [], []
    for rows in np.array_split(ordered, math.ceil(len(samples) / 250)):
        sums = rows @ flips
        means = sums / flipped, (rows.sum(1, keepdims=True) - sums) / kept
        lows.append(np.partition(np.minimum(*means), needed - 1)[:, needed - 1].copy())
        highs.append(np.partition(np.maximum(*means), -needed)[:, -needed].copy())
    low, high = (np.concatenate(ends, dtype=np.float64).round(6) for ends in (lows, highs))
    return unit * low, unit * high


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """Returns the mean of the finite values, and the two ends of its 95% interval."""
    found = estimate(values)
    return found.delta, found.low, found.high


def _finite_gaps(gaps: ArrayLike) -> Floats:
    """Returns the finite gaps, sorted so that the order of the rows cannot matter."""
    try:
        values = np.asarray(gaps, np.float64)
    except (TypeError, ValueError) as error:
        raise CritperiodError(f"gaps must be numbers, one for each pair: {error}") from None
    if values.squeeze().ndim > 1:
        raise CritperiodError(
            f"gaps must be one number for each pair, but these have the shape {values.shape}; "
            "subtract one arm's values from the other's first"
        )
    return np.sort(values[np.isfinite(values)])


def _spans(sample: Floats) -> tuple[Floats, Floats]:
    """Returns, for each pattern of flips, the lower and the higher of its two parts' means."""
    parts, sizes = _parts(len(sample))
    sums = parts @ sample
    # Rounding must not break a tie. Gaps of float32 scores carry the rounding of those scores.
    is_float32 = np.array_equal(sample, sample.clip(-1e38, 1e38).astype(np.float32))
    rounding = 1e-4 if is_float32 else 1e-6
    small = (sums != 0) & (np.abs(sums) <= rounding * np.abs(sample).sum())  # few, so this is quick
    sums[small] *= np.abs(sums[small]) > rounding * (parts[small] @ np.abs(sample))
    means = sums / np.maximum(sizes, 1)
    unsplit = (sizes == 0).any(0)  # flipping all gaps, or none, speaks for every value
    return np.where(unsplit, -np.inf, means.min(0)), np.where(unsplit, np.inf, means.max(0))


@lru_cache(maxsize=8)
def _parts(pairs: int) -> tuple[Floats, Floats]:
    """Returns which gaps each pattern flips and keeps, as (2, pattern, pair), and their counts."""
    if pairs <= EXACT_UP_TO:
        flips = (np.arange(2**pairs)[:, None] >> np.arange(pairs)) & 1
    else:
        flips = generator("signs", pairs).integers(2, size=(PATTERNS // 2, pairs))
        flips[0] = 0  # the observed pattern counts, so p is never 0
        flips = np.concatenate([flips, flips[:, ::-1]])  # so swapping the arms mirrors the result
    parts = np.stack([flips, 1 - flips], dtype=np.float64)
    return parts, parts.sum(-1)
