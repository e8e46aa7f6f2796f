"""How soon a treated arm recovers, and what a therapy does to a gap."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.curves import gaps
from critperiod.analysis.paired import Estimate, estimate

RECOVERED = 0.8  # an arm has recovered once it scores this share
# A therapy has stalled if its second half removes less than this, and under a quarter of the gap.
STALLED = 0.05


class RecoveryTime(NamedTuple):
    """How many updates an arm takes to its first score of `RECOVERED` or more."""

    reached: int  # seeds that get there
    seeds: int
    updates: float  # the median over all seeds; NaN unless over half of them get there

    @classmethod
    def of(cls, values: pd.DataFrame, arm: str, start: int) -> "RecoveryTime":
        """Counts from the step `start`, in a table of curves."""
        later = values[(values["arm"] == arm) & (values["step"] >= start)]
        elapsed = (later["step"] - start).where(later["value"] >= RECOVERED, math.inf)
        seed_times = elapsed.groupby(later["seed"]).min()
        median = float(seed_times.median())
        reached = int((seed_times < math.inf).sum())
        return cls(reached, len(seed_times), median if median < math.inf else math.nan)

    def __str__(self) -> str:
        updates = "–" if math.isnan(self.updates) else f"{self.updates:,.0f}"
        return f"{updates} ({self.reached} of {self.seeds} seeds)"


@dataclass(frozen=True)
class TherapyResponse:
    """What a therapy does to the favored arm's lead over the treated one."""

    before: Estimate
    halfway: Estimate
    after: Estimate
    stall: Estimate  # how far each pair's gain in the second half stays under the limit of a stall
    beyond_half: Estimate  # each pair's last gap, less half of its first

    @classmethod
    def of(
        cls, values: pd.DataFrame, arms: tuple[str, str], start: int, end: int
    ) -> "TherapyResponse":
        """Estimates the gap between `arms` at the start, the middle and the end of a therapy."""
        middle = min(values["step"].unique(), key=lambda step: abs(2 * step - start - end))
        first, halfway, last = (gaps(values, arms, step) for step in (start, middle, end))
        stall_limit = (halfway / 4).clip(upper=STALLED)
        return cls(
            before=estimate(first),
            halfway=estimate(halfway),
            after=estimate(last),
            stall=estimate(stall_limit - (halfway - last)),
            beyond_half=estimate(last - first / 2),
        )

    def irreversible(self, smallest: float) -> bool | None:
        """Returns True if the gap resists this therapy, False if it is curable, and else None.

        The stall decides: a gap that counts and has stalled resists, however much it shrank before.
        """
        gap_remains = self.after.clearly_above and self.after.delta >= smallest
        if gap_remains and self.stall.clearly_above:
            return True
        return False if self.beyond_half.clearly_below else None
