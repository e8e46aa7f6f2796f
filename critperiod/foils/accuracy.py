"""Shares and means with 95% intervals, for answers that may depend on each other.

Answers with the same number in `units`, such as those to one caption's foils, form one unit, and
count as one piece of evidence. Without `units`, each answer is a unit.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy  # its parts load at their first use, so that a file is refused quickly
from numpy.typing import ArrayLike

MIN_DISTANCE = 0.05  # the least distance from 50% at which a share is flagged
SIGNIFICANCE = (
    0.01  # the p below which it is; stricter than usual, since an audit tries several rules
)
_Z = 1.959964  # the normal quantile of a 95% interval


class Accuracy(NamedTuple):
    """A share with its 95% interval, and the p of a two-sided sign test against chance."""

    value: float
    low: float
    high: float
    p: float
    flagged: bool


def accuracy(lead: ArrayLike, units: ArrayLike | None = None, fitted: bool = False) -> Accuracy:
    """Returns how often a rule is right, with ties counting half.

    `lead` is each right answer's score minus the wrong one's. The interval is a normal one for wins
    minus losses, after adding a unit of each. It allows for ties, and does not shrink to a point at
    100%.

    Far below chance is flagged too, since the opposite rule wins. A `fitted` rule has no opposite:
    in a balanced set, leaving some pairs out tilts the rest against them.
    """
    signs = np.sign(np.asarray(lead, np.float64))
    net_wins, sizes = _by_unit(signs, units)
    advantage = float(signs.mean())  # from -1 to 1, with chance at 0

    mean_size = len(signs) / len(sizes)
    count = len(signs) + 2 * mean_size
    center = float(signs.sum()) / count
    squares = float(((net_wins - center * sizes) ** 2).sum()) + 2 * mean_size**2 * (1 + center**2)
    half_width = 1.96 * math.sqrt(squares) / count
    low, high = max(-1, center - half_width), min(1, center + half_width)

    wins, losses = int((net_wins > 0).sum()), int((net_wins < 0).sum())
    p = float(scipy.stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    flagged = (advantage if fitted else abs(advantage)) >= 2 * MIN_DISTANCE and p < SIGNIFICANCE
    return Accuracy((1 + advantage) / 2, (1 + low) / 2, (1 + high) / 2, p, flagged)


def share_interval(passes: ArrayLike, units: ArrayLike | None = None) -> tuple[float, float]:
    """Returns Wilson's interval of a share, for as many independent answers as these are worth.

    A few units cannot show that their answers are independent, so two are added whose answers all
    agree. With one answer in each unit, this is the plain Wilson interval.
    """
    sums, sizes = _by_unit(passes, units)
    count = sizes.sum()
    share = sums.sum() / count
    inflation = unit_size = (sizes**2).sum() / count
    if 0 < share < 1:
        squares = ((sums - share * sizes) ** 2).sum() / (share * (1 - share))
        inflation = max(1, (squares + 2 * unit_size**2) / (count + 2 * unit_size))
    effective_count = count / inflation
    center = share * effective_count + _Z**2 / 2
    half_width = _Z * math.sqrt(effective_count * share * (1 - share) + _Z**2 / 4)
    low = (center - half_width) / (effective_count + _Z**2)
    high = (center + half_width) / (effective_count + _Z**2)
    return float(low if share > 0 else 0), float(high if share < 1 else 1)


def mean_interval(values: ArrayLike, units: ArrayLike | None = None) -> tuple[float, float]:
    """Returns Student's interval of a mean, over the units. With one unit, both ends are NaN."""
    sums, sizes = _by_unit(values, units)
    count = len(sizes)
    mean = float(sums.sum() / sizes.sum())
    if count < 2:
        return math.nan, math.nan
    standard_error = (
        math.sqrt(((sums - mean * sizes) ** 2).sum() * count / (count - 1)) / sizes.sum()
    )
    half_width = float(scipy.stats.t.ppf(0.975, count - 1) * standard_error)
    return mean - half_width, mean + half_width


def _by_unit(values: ArrayLike, units: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Returns each unit's sum of the values, and its size."""
    numbers = np.asarray(values, np.float64)
    if units is None:
        return numbers, np.ones(len(numbers))
    _, unit_of, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return np.bincount(unit_of, numbers), sizes
