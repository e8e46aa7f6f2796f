"""How soon a treated arm recovers, and what a therapy does to a gap."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.curves import gaps
from critperiod.analysis.paired import Estimate, estimate

RECOVERED = 0.8  # of a share
STALLED = 0.05  # a therapy's second half removes less, and under a quarter of what is left


class RecoveryTime(NamedTuple):
    """Until an arm's first score of `RECOVERED` or more."""

    reached: int  # seeds that get there
    seeds: int
    updates: float  # the median over all seeds; NaN unless over half of them get there

    @classmethod
    def of(cls, values: pd.DataFrame, arm: str, start: int) -> "RecoveryTime":
        later = values[(values["arm"] == arm) & (values["step"] >= start)]
        waits = (later["step"] - start).where(later["value"] >= RECOVERED, math.inf)
        waited = waits.groupby(later["seed"]).min()
        median, reached = float(waited.median()), int((waited < math.inf).sum())
        return cls(reached, len(waited), median if median < math.inf else math.nan)

    def __str__(self) -> str:
        updates = "–" if math.isnan(self.updates) else f"{self.updates:,.0f}"
        return f"{updates} ({self.reached} of {self.seeds} seeds)"


@dataclass(frozen=True)
class TherapyResponse:
    """What a therapy does to the favored arm's lead over the treated one."""

    before: Estimate
    halfway: Estimate
    after: Estimate
    stuck: Estimate  # how far each pair's gain in the second half stays under that of STALLED
    beyond_half: Estimate  # each pair's last gap, less half of its first

    @classmethod
    def of(
        cls, values: pd.DataFrame, arms: tuple[str, str], start: int, end: int
    ) -> "TherapyResponse":
        middle = min(values["step"].unique(), key=lambda step: abs(2 * step - start - end))
        first, halfway, last = (gaps(values, arms, step) for step in (start, middle, end))
        stuck = (halfway / 4).clip(upper=STALLED) - (halfway - last)
        return cls(*map(estimate, (first, halfway, last, stuck, last - first / 2)))

    def irreversible(self, smallest: float) -> bool | None:
        """Under this treatment. None if it is neither shown to stall nor to remove half the gap."""
        left = self.after.clearly_above and self.after.delta >= smallest
        if left and self.stuck.clearly_above:
            return True
        return False if self.beyond_half.clearly_below else None
