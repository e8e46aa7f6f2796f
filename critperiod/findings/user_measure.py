"""A user's curves as a `Measure` with its figures, and the words on what was moved or left out."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted, listed
from critperiod.curves.choices import READINGS, CurveChoices
from critperiod.curves.pairing import Lack, Pairs, ask_about_arms, pair_up
from critperiod.curves.reading import UserCurves, runs_in
from critperiod.curves.steps import Aligned, check_readings
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.by_setting import setting_figure
from critperiod.findings.finding import Figure, escape_markup, named, plain
from critperiod.findings.measure import Measure
from critperiod.findings.provenance import name_seeds
from critperiod.tables import table as tables

DRAWN_STEPS = 200

_LOWER = " Lower is better."


def as_measure(curves: UserCurves, aligned: Aligned, choices: CurveChoices) -> Measure:
    """The `aligned` values as a measure. Long curves are thinned, but keep their readings."""
    values, steps = aligned.values, aligned.values["step"].unique()
    readings = dict(zip(READINGS, aligned.readings, strict=False))
    drawn = {*steps[:: math.ceil(len(steps) / DRAWN_STEPS)], steps[-1], *readings.values()}
    thinned = f" Drawn at {len(drawn)} of {len(steps):,} steps." if len(drawn) < len(steps) else ""
    name, seeds = escape_markup(curves.metric), _seeds(values["seed"].unique())
    lower = _LOWER if choices.lower_is_better else ""
    unit = choices.smallest_gap or np.ptp(values["value"]) / 10 or 1
    return Measure(
        values[values["step"].isin(drawn)],
        readings,
        title=curves.metric,
        name=name,
        tests="",
        scope=f"{name}, {escape_markup(seeds)}",
        source=f"From {curves.name}, {seeds}.{lower}{_moved(aligned)}{thinned}",
        about={"file": curves.name, "metric": curves.metric},
        digits=min(max(2, 1 - math.floor(math.log10(unit))), 15),
        axis=curves.axis,
    )


def final_figure(curves: UserCurves, aligned: Aligned, choices: CurveChoices) -> Figure:
    """Each run's last score, against the column that the `curves` were read with."""
    values = aligned.values
    last = values.groupby(["arm", "at"], dropna=False)["step"].transform("max")
    (against,) = curves.columns.taken["at"]
    rows, arms = values[values["step"] == last], curves.values["arm"].unique()
    lower = _LOWER if choices.lower_is_better else ""
    source = f"From {curves.name}: the last step of each arm.{lower}{_moved(aligned)}"
    shown = set(values["arm"])
    if short := sorted(run for run in curves.runs - runs_in(rows) if run[0] in shown):
        names = tables.quote_all([f"{arm}, seed {seed}" for arm, seed in short])
        source += f" Left out, with no value there: {names}."
    figure = setting_figure(rows, arms, against, curves.metric, source, share=False)
    about = {"file": curves.name, "metric": curves.metric, "against": against}
    return figure._replace(numbers=rows.assign(**about))


def whole_pairs(curves: UserCurves, arms: tuple[str, str], choices: CurveChoices) -> Pairs:
    """Pairs the runs up. If no seed has both arms at all readings, the error says why."""
    pairs = pair_up(curves, arms, choices)
    if not pairs.aligned.values.empty:
        return pairs
    if pairs.diverged:
        raise CritperiodError(f"no verdict: {plain(describe_failures(curves, pairs))}")
    check_readings(curves.values[curves.values["arm"].isin(arms)], pairs.aligned)
    said = plain(" ".join(describe_left_out(pairs)[:-1][:2]))
    message = f"no seed has both arms at all readings, so nothing is paired. {said}"
    if any(lack.step is not None for lack in pairs.lacking):
        raise AmbiguousInput(message, "readings", "tolerance")
    raise ask_about_arms(curves, message)


def describe_left_out(pairs: Pairs) -> list[str]:
    """Sentences about the seeds that are no pairs, as Markdown."""
    notes = [
        f"Left out {escape_markup(_seeds(seeds))}, with {_lack(lack)}."
        for lack, seeds in pairs.lacking.items()
    ]
    return [*notes, "If those runs failed, leaving them out flatters their arm."] if notes else []


def describe_failures(curves: UserCurves, pairs: Pairs) -> str:
    """Returns a Markdown clause such as "3 of the 8 runs of Early diverged", if any runs failed."""
    arm_of_each_run = [arm for arm, _ in curves.runs]
    shares = [
        f"{len(seeds)} of the {counted(arm_of_each_run.count(arm), 'run')} of {named(arm)}"
        for arm, seeds in (pairs.diverged or pairs.stopped).items()
    ]
    if not shares:
        return ""
    return f"{listed(shares)} {'diverged' if pairs.diverged else 'stopped early'}"


def describe_nearest(aligned: Aligned) -> str:
    """Says that runs were read at their nearest steps; empty if none had to be."""
    if not aligned.furthest:
        return ""
    return (
        f"Each run is read at its nearest step, at most {aligned.furthest:.6g} away; the "
        f"tolerance is {aligned.tolerance:.6g}."
    )


def describe_uneven(values: pd.DataFrame) -> Iterator[str]:
    """Names the runs that lack some steps other than the readings."""
    counts = values.groupby(["arm", "seed"], sort=False).size().reset_index(name="steps")
    steps = values["step"].nunique()
    if len(short := counts[counts["steps"] < steps]):
        runs = [
            f"{named(arm)} with seed {escape_markup(str(seed))} lacks {steps - count:,}"
            for arm, seed, count in short[:3].itertuples(index=False)
        ]
        more = [f"{counted(len(short) - 3, 'more run')} lack some"] if len(short) > 3 else []
        yield (
            f"Of the {steps:,} steps, {listed(runs + more)}. None of those is a reading, and a "
            "curve takes the seeds that it has there."
        )


def _moved(aligned: Aligned) -> str:
    return (
        f" At each run's nearest step, within {aligned.tolerance:.6g}." if aligned.furthest else ""
    )


def _lack(lack: Lack) -> str:
    where = "" if lack.step is None else f" at step {lack.step}"
    return f"no {'value for' if lack.has_run else 'run of'} {named(lack.arm)}{where}"


def _seeds(seeds: Iterable[Any]) -> str:
    each = pd.Series(sorted(seeds))
    words = name_seeds(each) if each.dtype.kind == "i" else f"seeds {', '.join(each)}"
    return words if len(words) <= 40 else counted(len(each), "seed")
