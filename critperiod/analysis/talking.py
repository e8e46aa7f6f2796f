"""How well the arms of a captioning or answering study speak, how soon, and how they err."""

import math

import pandas as pd

from critperiod.analysis.contrasts import BAND, by_seed, gap_curves, select
from critperiod.analysis.paired import Estimate, estimate, mean_interval
from critperiod.analysis.recovery import median_wait, updates_to_recover
from critperiod.store.study import Study


def accuracy_rows(study: Study) -> pd.DataFrame:
    """Arm, split, step and `exact`: means over seeds, on the primary foil's A images."""
    rows = study.metrics[study.metrics["foil"] == study.spec.primary.foil]
    return (
        rows.groupby(["arm", "split", "step"], sort=False)["exact"].mean(skipna=False).reset_index()
    )


def arm_records(study: Study, foil: str) -> pd.DataFrame:
    """A row for each arm, on the primary split. The band is that of `exact` at the last step.

    `updates` is the median wait for the threshold. `still_rising` is the mean of the last quarter
    of training less that of the quarter before. `usual` is a share of all seeds' errors at the last
    step, and `usual_throughout` of those at every step after 0.
    """
    spec, rows = study.spec, []
    exact, errors, usual = (
        select(study, metric, spec.primary.split, foil)
        for metric in ("exact", "errors", "usual_errors")
    )
    for arm, own in exact.groupby("arm", sort=False):
        waited = updates_to_recover(exact, str(arm), 0)
        quarters = own["value"].groupby(-(-4 * own["step"] // spec.steps)).mean(skipna=False)
        final = by_seed(exact, str(arm), spec.steps)
        shares = (
            _share(usual, errors, str(arm), since) if spec.world.common else math.nan
            for since in (spec.steps, 1)
        )
        wrong = by_seed(errors, str(arm), spec.steps).mean(skipna=False)
        soon = int((waited < math.inf).sum()), len(waited), median_wait(waited)
        rising = quarters[4] - quarters.get(3, math.nan)
        rows.append((arm, *mean_interval(final.to_numpy()), *soon, rising, wrong, *shares))
    columns = [
        "arm",
        *BAND,
        "reached",
        "seeds",
        "updates",
        "still_rising",
        "errors",
        "usual",
        "usual_throughout",
    ]
    return pd.DataFrame(rows, columns=columns)


def _share(part: pd.DataFrame, whole: pd.DataFrame, arm: str, since: int) -> float:
    some, total = (
        v["value"][(v["arm"] == arm) & (v["step"] >= since)].sum() for v in (part, whole)
    )
    return float(some / total) if total else math.nan


def gap_along_the_way(study: Study, arms: tuple[str, str]) -> Estimate:
    """Each pair's gap in `exact`, averaged over training. It favors the arm that learns sooner."""
    primary = study.spec.primary
    curves = gap_curves(select(study, "exact", primary.split, primary.foil), arms)
    return estimate(curves[curves["step"] > study.spec.start].groupby("seed")["value"].mean())
