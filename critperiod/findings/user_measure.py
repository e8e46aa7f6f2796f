"""Turns a user's curves into a `Measure`, and says in words what was moved or left out."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted, listed
from critperiod.curves.choices import READINGS, CurveChoices
from critperiod.curves.pairing import MissingValue, Pairs, ask_about_arms, pair_up
from critperiod.curves.reading import UserCurves
from critperiod.curves.runs import runs_in
from critperiod.curves.steps import Aligned, check_readings
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.by_setting import setting_figure
from critperiod.findings.finding import Figure, escape_markup, named, plain
from critperiod.findings.measure import Measure
from critperiod.findings.provenance import name_seeds
from critperiod.tables.table import quote_all

DRAWN_STEPS = 200

_LOWER_CAPTION = " Lower is better."


def as_measure(curves: UserCurves, aligned: Aligned, choices: CurveChoices) -> Measure:
    """Returns the `aligned` values as a measure. Long curves are thinned, but keep the readings."""
    values = aligned.values
    steps = values["step"].unique()
    readings = dict(zip(READINGS, aligned.readings, strict=False))
    drawn = {*steps[:: math.ceil(len(steps) / DRAWN_STEPS)], steps[-1], *readings.values()}
    thinned = f" Drawn at {len(drawn)} of {len(steps):,} steps." if len(drawn) < len(steps) else ""
    name = escape_markup(curves.metric)
    seeds = _describe_seeds(values["seed"].unique())
    lower = _LOWER_CAPTION if choices.lower_is_better else ""
    # Numbers get one digit more than it takes to show a gap of this size.
    unit = choices.smallest_gap or np.ptp(values["value"]) / 10 or 1
    return Measure(
        values[values["step"].isin(drawn)],
        readings,
        title=curves.metric,
        name=name,
        tests="",
        scope=f"{name}, {escape_markup(seeds)}",
        source=f"From {curves.name}, {seeds}.{lower}{_tolerance_caption(aligned)}{thinned}",
        about={"file": curves.name, "metric": curves.metric},
        digits=min(max(2, 1 - math.floor(math.log10(unit))), 15),
        axis=curves.axis,
    )


def final_figure(curves: UserCurves, aligned: Aligned, choices: CurveChoices) -> Figure:
    """Draws each run's last score against the `x_column` that the `curves` were read with."""
    values = aligned.values
    last = values.groupby(["arm", "at"], dropna=False)["step"].transform("max")
    (x_column,) = curves.columns.taken["at"]
    rows = values[values["step"] == last]
    arms = curves.values["arm"].unique()
    lower = _LOWER_CAPTION if choices.lower_is_better else ""
    source = f"From {curves.name}: the last step of each twin.{lower}{_tolerance_caption(aligned)}"
    drawn_arms = set(values["arm"])
    if short := sorted(run for run in curves.runs - runs_in(rows) if run[0] in drawn_arms):
        names = quote_all([f"{arm}, seed {seed}" for arm, seed in short])
        source += f" Left out, with no value there: {names}."
    figure = setting_figure(rows, arms, x_column, curves.metric, source, share=False)
    about = {"file": curves.name, "metric": curves.metric, "against": x_column}
    return figure._replace(numbers=rows.assign(**about))


def whole_pairs(curves: UserCurves, arms: tuple[str, str], choices: CurveChoices) -> Pairs:
    """Pairs the runs up. If no seed has both twins at all readings, the error says why."""
    pairs = pair_up(curves, arms, choices)
    if not pairs.aligned.values.empty:
        return pairs
    if pairs.diverged:
        raise CritperiodError(f"no verdict: {plain(describe_failures(curves, pairs))}")
    check_readings(curves.values_of(arms), pairs.aligned)
    examples = plain(" ".join(_describe_unpaired(pairs)[:2]))
    message = f"no seed has both twins at all readings, so nothing is paired. {examples}"
    if any(missing.step is not None for missing in pairs.unpaired):
        raise AmbiguousInput(message, "readings", "tolerance")
    raise ask_about_arms(curves, message)


def describe_left_out(pairs: Pairs) -> list[str]:
    """Returns Markdown sentences about the seeds that are no pairs, if there are any."""
    if not pairs.unpaired:
        return []
    return [
        *_describe_unpaired(pairs),
        "If those runs failed, leaving them out flatters their twin.",
    ]


def _describe_unpaired(pairs: Pairs) -> list[str]:
    return [
        f"Left out {escape_markup(_describe_seeds(seeds))}, with {_describe_missing(missing)}."
        for missing, seeds in pairs.unpaired.items()
    ]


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
    """Returns a sentence that says that runs were read at their nearest steps, if they were."""
    if not aligned.furthest:
        return ""
    return (
        f"Each run is read at its nearest step, at most {aligned.furthest:.6g} away; the "
        f"tolerance is {aligned.tolerance:.6g}."
    )


def describe_uneven(values: pd.DataFrame) -> Iterator[str]:
    """Yields a sentence on the runs that lack steps other than the readings, if any do."""
    counts = values.groupby(["arm", "seed"], sort=False).size().reset_index(name="steps")
    steps = values["step"].nunique()
    if len(short := counts[counts["steps"] < steps]):
        runs = [
            f"{named(arm)} with seed {escape_markup(str(seed))} lacks {steps - count:,}"
            for arm, seed, count in short[:3].itertuples(index=False)
        ]
        if len(short) > 3:
            runs.append(f"{counted(len(short) - 3, 'more run')} lack some")
        yield (
            f"Of the {steps:,} steps, {listed(runs)}. None of those is a reading, and a "
            "curve takes the seeds that it has there."
        )


def _tolerance_caption(aligned: Aligned) -> str:
    """Returns a sentence for a caption, after a space, if runs were read at their nearest steps."""
    return (
        f" At each run's nearest step, within {aligned.tolerance:.6g}." if aligned.furthest else ""
    )


def _describe_missing(missing: MissingValue) -> str:
    where = "" if missing.step is None else f" at step {missing.step}"
    return f"no {'value for' if missing.has_run else 'run of'} {named(missing.arm)}{where}"


def _describe_seeds(seeds: Iterable[Any]) -> str:
    """Names seeds, as in "seeds 0-7", or counts them if that would be long."""
    ordered = pd.Series(sorted(seeds))
    words = name_seeds(ordered) if ordered.dtype.kind == "i" else f"seeds {', '.join(ordered)}"
    return words if len(words) <= 40 else counted(len(ordered), "seed")
