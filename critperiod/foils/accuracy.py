"""How often a rule prefers the right one of two, and whether that is far from chance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

FAR = 0.05  # from 50%
LEVEL = 0.01  # stricter than usual, since an audit tries several rules


class Accuracy(NamedTuple):
    """A share with its 95% interval, and the p of a two-sided sign test against chance."""

    value: float
    low: float
    high: float
    p: float
    flagged: bool


def accuracy(lead: ArrayLike, units: ArrayLike | None = None, fitted: bool = False) -> Accuracy:
    """`lead` is each right answer's score minus the wrong one's. Ties count half.

    The interval is a normal one for wins minus losses, after adding one of each. It allows for
    ties, and does not shrink to a point at 100%. Answers with the same number in `units` may
    depend on each other, and so count as one piece of evidence.

    Far below chance is flagged too, since the opposite rule wins. A `fitted` rule has no opposite:
    in a balanced set, leaving some pairs out tilts the rest against them.
    """
    signs = np.sign(np.asarray(lead, np.float64))
    count, units = len(signs), np.arange(len(signs)) if units is None else np.asarray(units)
    nets, sizes = np.bincount(units, signs), np.bincount(units)
    edge, center = float(signs.mean()), float(signs.sum()) / (count + 2)
    squares = float(((nets - center * sizes) ** 2).sum()) + 2 * (1 + center**2)
    spread = 1.96 * math.sqrt(squares) / (count + 2)
    low, high = max(-1, center - spread), min(1, center + spread)
    wins, losses = int((nets > 0).sum()), int((nets < 0).sum())
    p = float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    flagged = (edge if fitted else abs(edge)) >= 2 * FAR and p < LEVEL
    return Accuracy((1 + edge) / 2, (1 + low) / 2, (1 + high) / 2, p, flagged)
