"""How well the arms of a captioning or answering study speak, how soon, and how they err."""

import math

import pandas as pd

from critperiod.analysis.contrasts import BAND, by_seed, select
from critperiod.analysis.paired import mean_interval
from critperiod.analysis.recovery import median_wait, updates_to_recover
from critperiod.store.study import Study


def accuracy_rows(study: Study) -> pd.DataFrame:
    """Arm, split, step and `exact`: means over seeds, on the primary foil's A images."""
    rows = study.metrics[study.metrics["foil"] == study.spec.primary.foil]
    return rows.groupby(["arm", "split", "step"], sort=False)["exact"].mean().reset_index()


def arm_records(study: Study, foil: str) -> pd.DataFrame:
    """A row for each arm, on the primary split. The band is that of `exact` at the last step.

    `updates` is the median wait for the threshold. `still_rising` is the mean of the last quarter
    of training less that of the quarter before. `usual` is a share of all seeds' last errors.
    """
    spec, rows = study.spec, []
    exact, errors, usual = (
        select(study, metric, spec.primary.split, foil)
        for metric in ("exact", "errors", "usual_errors")
    )
    for arm, own in exact.groupby("arm", sort=False):
        waited = updates_to_recover(exact, str(arm), 0)
        quarters = own["value"].groupby(-(-4 * own["step"] // spec.steps)).mean()
        final, wrong, expected = (by_seed(v, str(arm), spec.steps) for v in (exact, errors, usual))
        share = expected.sum() / wrong.sum() if wrong.sum() else math.nan
        soon = int((waited < math.inf).sum()), len(waited), median_wait(waited)
        rising = quarters[4] - quarters.get(3, math.nan)
        rows.append((arm, *mean_interval(final.to_numpy()), *soon, rising, share))
    columns = ["arm", *BAND, "reached", "seeds", "updates", "still_rising", "usual"]
    return pd.DataFrame(rows, columns=columns)
