"""How often a rule prefers the right one of two, and whether that is far from chance."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

FAR = 0.05  # from 50%
LEVEL = 0.01  # stricter than usual, since an audit tries several rules


class Accuracy(NamedTuple):
    """A share with its 95% interval. Far below chance is flagged too: the opposite rule wins."""

    value: float
    low: float
    high: float
    flagged: bool

    def __str__(self) -> str:
        return f"{self.value:.1%} [{self.low:.1%}, {self.high:.1%}]"


def is_lopsided(wins: int, losses: int, level: float = LEVEL) -> bool:
    """A two-sided sign test."""
    return wins != losses and bool(binomtest(wins, wins + losses).pvalue < level)


def accuracy(lead: ArrayLike) -> Accuracy:
    """`lead` is each right answer's score minus the wrong one's. Ties count half.

    The interval is a normal one for wins minus losses, after adding one of each. It allows for
    ties, and does not shrink to a point at 100%.
    """
    leads = np.asarray(lead)
    count, wins, losses = len(leads), int((leads > 0).sum()), int((leads < 0).sum())
    edge = (wins - losses) / count
    center, decided = (wins - losses) / (count + 2), (wins + losses + 2) / (count + 2)
    spread = 1.96 * math.sqrt((decided - center**2) / (count + 2))
    low, high = max(-1, center - spread), min(1, center + spread)
    flagged = abs(edge) >= 2 * FAR and is_lopsided(wins, losses)
    return Accuracy((1 + edge) / 2, (1 + low) / 2, (1 + high) / 2, flagged)
