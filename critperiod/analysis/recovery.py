"""After a treatment begins: how soon each arm recovers, and whether a lasting gap can be undone."""

import math
from dataclasses import dataclass

import pandas as pd

from critperiod.analysis.contrasts import by_seed, gaps, select
from critperiod.analysis.paired import Estimate, estimate
from critperiod.analysis.verdict import MIN_LASTING_GAP
from critperiod.spec.formats import roles_of
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study

RECOVERED = 0.8  # of a study's share
STALLED = 0.05  # a therapy's second half removes less, and under a quarter of what is left


def timed_from(spec: StudySpec) -> dict[str, int]:
    """For each arm with a timed phase, the start of the first."""
    starts = {n: [s.start for s in arm.spans if s.phase.timed] for n, arm in spec.arms.items()}
    return {name: found[0] for name, found in starts.items() if found}


def updates_to_recover(values: pd.DataFrame, arm: str, start: int) -> pd.Series:
    """By seed, until the first score of `RECOVERED` or more. Infinite if there is none."""
    later = values[(values["arm"] == arm) & (values["step"] >= start)]
    waited = (later["step"] - start).where(later["value"] >= RECOVERED, math.inf)
    return waited.groupby(later["seed"]).min()


def median_wait(waited: pd.Series) -> float:
    """NaN unless over half of the seeds got there."""
    median = float(waited.median())
    return median if median < math.inf else math.nan


def recovery_table(study: Study) -> pd.DataFrame:
    """A row for each timed arm, on the primary set. `updates` is the median over all seeds."""
    spec, rows = study.spec, []
    values = select(study, spec.share, spec.primary.split, spec.primary.foil)
    for arm, start in timed_from(spec).items():
        if len(waited := updates_to_recover(values, arm, start)):
            reached, final = int((waited < math.inf).sum()), by_seed(values, arm, spec.steps).mean()
            rows.append((arm, start, reached, len(waited), median_wait(waited), final))
    return pd.DataFrame(rows, columns=["arm", "start", "reached", "seeds", "updates", "final"])


@dataclass(frozen=True)
class Response:
    """What a therapy does to the favored arm's lead over the treated one."""

    before: Estimate
    halfway: Estimate
    after: Estimate
    stuck: Estimate  # how far each pair's gain in the second half stays under that of STALLED
    beyond_half: Estimate  # each pair's last gap, less half of its first

    @property
    def irreversible(self) -> bool | None:
        """Under this treatment. None if it is neither shown to stall nor to remove half the gap."""
        left = self.after.clearly_above and self.after.delta >= MIN_LASTING_GAP
        if left and self.stuck.clearly_above:
            return True
        return False if self.beyond_half.clearly_below else None


def therapy_response(study: Study) -> Response | None:
    spec = study.spec
    if not (therapy := _therapy(spec)):
        return None
    treated, start, end = therapy
    values = select(study, "text", spec.primary.split, spec.primary.foil)
    middle = min(values["step"].unique(), key=lambda step: abs(2 * step - start - end), default=0)
    arms = spec.contrasts[0][0], treated
    first, halfway, last = (gaps(values, arms, step) for step in (start, middle, end))
    stuck = (halfway / 4).clip(upper=STALLED) - (halfway - last)
    return Response(*map(estimate, (first, halfway, last, stuck, last - first / 2)))


def _therapy(spec: StudySpec) -> tuple[str, int, int] | None:
    """The treated arm, and the steps at which its therapy starts and ends."""
    roles = roles_of(spec)
    if roles.treatment:
        treated = spec.contrasts[0][1]
        spans = [span for span in spec.arms[treated].spans if roles.treatment in span.phase.streams]
    elif treated := roles.therapy or "":
        # Therapy is what the arm gets and the one that it is set against never does.
        usual = [span.phase.manner for span in spec.arms[spec.other_arm(treated)].spans]
        spans = [span for span in spec.arms[treated].spans if span.phase.manner not in usual]
    else:
        return None
    return (treated, spans[0].start, spans[-1].end) if spans else None
