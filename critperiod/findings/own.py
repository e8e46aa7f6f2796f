"""The verdict on a user's own curves: the rule, words and figures of a study's."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted, listed
from critperiod.analysis.paired import estimates_in
from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.errors import Question
from critperiod.findings.against import against_figure
from critperiod.findings.finding import Figure, bullets, escape_markup, named, plain, table
from critperiod.findings.measure import Claim, Claims, Measure, over_time
from critperiod.findings.own_curves import (
    CurveChoices,
    OwnCurves,
    open_curves,
    rounded_step,
    runs_in,
)
from critperiod.findings.provenance import name_seeds
from critperiod.findings.report import Embed, as_data, section, words_of
from critperiod.findings.verdict import ruling
from critperiod.tables import table as tables
from critperiod.tables.choices import describe_columns

EXAMPLE = Path(__file__).with_name("early_blur.csv")  # as examples/early_blur.py wrote it
EXAMPLE_CONTRASTS = [
    (first + rate, second + rate)
    for rate in ("", "-restart")
    for first, second in (("sharp", "blur"), ("sharp", "flip"), ("flip", "blur"))
]

READINGS = ("blocks", "tail", "extension")
DRAWN_STEPS = 200

# Only a name that is known to rise with success goes unasked.
_LIKE_A_SCORE = re.compile(
    r"accuracy|reward|success|precision|recall|(?<![a-z])"
    r"(acc|score|f1|auc|auroc|bleu|rouge|m?iou|map|return)(?![a-z])"
)
_LIKE_A_LOSS = re.compile(r"loss|error|(?<![a-z])(err|neg|brier|fid|drop|gap)|perplex")
_LOWER = " Lower is better."
_TRUST = (
    "The rule takes on trust that a seed's two runs differ only in what is compared, and that the "
    "readings and the smallest gap were fixed before the results were seen."
)


def judge(curves: str | Path | pd.DataFrame, **choices: Any) -> dict[str, Any]:
    """What `critperiod judge --json` prints."""
    return Judgment.of(curves, CurveChoices.of(**choices)).summary()


def example(arms: tuple[str, str]) -> "Judgment":
    """With the readings and the smallest gap that were fixed before its seeds were trained."""
    choices = CurveChoices(arms=arms, readings=(1280, 2240, 3200), smallest_gap=0.01)
    return Judgment.of(EXAMPLE, choices)


def own_measure(curves: OwnCurves, choices: CurveChoices) -> Measure:
    """Of all its arms and seeds. Long curves are thinned for drawing, but keep their readings."""
    values, steps = curves.values, curves.values["step"].unique()
    readings = dict(zip(READINGS, _readings(steps, choices.readings), strict=False))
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
        source=f"From {curves.name}, {seeds}.{lower}{thinned}",
        about={"file": curves.name, "metric": curves.metric},
        digits=min(max(2, 1 - math.floor(math.log10(unit))), 15),
        axis=curves.axis,
    )


def _readings(steps: np.ndarray, asked: Sequence[float]) -> list[Any]:
    """As the table has them. `steps` are in order."""
    if asked and (len(asked) != len(READINGS) or list(asked) != sorted(set(asked))):
        raise Question("give three readings, each later than the one before.", "readings")
    nearest = [steps[np.abs(steps - step).argmin()].item() for step in asked]
    for step, near in zip(asked, nearest, strict=True):
        if rounded_step(step) != near:
            raise Question(f"no run has step {step:.12g}; the nearest is {near}.", "readings")
    return nearest


def _seeds(seeds: Iterable[Any]) -> str:
    each = pd.Series(sorted(seeds))
    words = name_seeds(each) if each.dtype.kind == "i" else f"seeds {', '.join(each)}"
    return words if len(words) <= 40 else counted(len(each), "seed")


def chosen_arms(curves: OwnCurves, asked: Sequence[str]) -> list[str]:
    """All of them unless some are asked for."""
    arms = curves.values["arm"].unique().tolist()
    in_any_case = {arm.casefold(): arm for arm in arms}
    asked = [arm if arm in arms else in_any_case.get(arm.casefold(), arm) for arm in asked]
    if unknown := [arm for arm in asked if arm not in arms]:
        offer = f"It has {tables.listed(arms)}."
        raise Question(f"there is no arm {tables.quote(unknown[0])}. {offer}", "arms")
    return list(asked or arms)


def contrasted(curves: OwnCurves, asked: Sequence[str]) -> tuple[str, str]:
    arms = chosen_arms(curves, asked)
    if len(asked) != 2 or arms[0] == arms[1]:
        raise Question(
            "which two arms are compared? Name first the one that an early advantage would favor. "
            f"It has {tables.listed(chosen_arms(curves, ()))}.",
            "arms",
        )
    return arms[0], arms[1]


def paired(
    curves: OwnCurves, arms: tuple[str, str], readings: Sequence[float]
) -> tuple[OwnCurves, list[str]]:
    """The seeds that have both arms at every reading, and sentences about the others."""
    values = curves.values[curves.values["arm"].isin(arms)]
    steps = _readings(values["step"].unique(), readings)
    read = values.loc[values["step"].isin(steps), ["arm", "seed", "step"]]
    points, whole = set(read.itertuples(index=False, name=None)), list[Any]()
    measured = runs_in(values)
    lacking: dict[str, list[Any]] = {}
    for seed in sorted({seed for arm, seed in curves.runs if arm in arms}):
        faults = [
            f"no {'value for' if (arm, seed) in curves.runs else 'run of'} {named(arm)}"
            for arm in arms
            if (arm, seed) not in measured
        ] or [
            f"no value for {named(arm)} at step {step}"
            for step in steps
            for arm in arms
            if (arm, seed, step) not in points
        ]
        (lacking.setdefault(faults[0], []) if faults else whole).append(seed)
    notes = [f"Left out {escape_markup(_seeds(its))}, with {why}." for why, its in lacking.items()]
    if not whole:
        said = plain(" ".join(notes[:2]))
        raise Question(
            f"no seed has both arms at all readings, so nothing is paired. {said}", "arms"
        )
    if notes:
        notes.append("If those runs failed, leaving them out flatters their arm.")
    return curves._replace(values=values[values["seed"].isin(whole)]), notes


def final_figure(curves: OwnCurves, measure: Measure, lower_is_better: bool | None) -> Figure:
    """Each run's last score, against the column that the `curves` were read with."""
    values = curves.values[curves.values["arm"].isin(measure.values["arm"].unique())]
    last = values.groupby(["arm", "at"], dropna=False)["step"].transform("max")
    (against,) = curves.columns.taken["at"]
    rows, arms = values[values["step"] == last], curves.values["arm"].unique()
    source = f"From {curves.name}: the last step of each arm.{_LOWER if lower_is_better else ''}"
    shown = set(values["arm"])
    if short := sorted(run for run in curves.runs - runs_in(rows) if run[0] in shown):
        names = tables.listed([f"{arm}, seed {seed}" for arm, seed in short])
        source += f" Left out, with no value there: {names}."
    figure = against_figure(rows, arms, against, curves.metric, source, share=False)
    return figure._replace(numbers=rows.assign(**measure.about, against=against))


class Judgment(Claims):
    title = "Verdict"

    @classmethod
    def of(cls, file: str | Path | pd.DataFrame, choices: CurveChoices) -> "Judgment":
        return cls(open_curves(file, choices), choices)

    def __init__(self, curves: OwnCurves, choices: CurveChoices) -> None:
        self.name, self.columns, self.choices = curves.name, curves.columns, choices
        self.arms = arms = contrasted(curves, choices.arms)
        values = curves.values[curves.values["arm"].isin(arms)]
        if not choices.readings:
            raise Question(
                "at which three steps is the gap read? The first ends the arms' difference, "
                "the second some training in common, and the third more of it. The steps run from "
                f"{values['step'].min()} to {values['step'].max()}.",
                "readings",
            )
        if choices.lower_is_better is None and not _rises_with_success(curves.metric):
            asked = f"is a lower {tables.quote(curves.metric)} better?"
            raise Question(asked, "lower_is_better", "higher_is_better")
        self.sign = -1 if choices.lower_is_better else 1
        self.steps = _readings(values["step"].unique(), choices.readings)
        curves, self.left_out = paired(curves, arms, choices.readings)
        self.seeds = sorted(curves.values["seed"].unique().tolist())
        self.measure = own_measure(curves, choices)
        self.smallest = choices.smallest_gap or self._any_smallest_gap()
        self.verdict = ruling(self.measure, arms, self.steps, self.smallest, self.sign)
        claims = [*self._claims(), *map(Claim, [*self.left_out, *_uneven(curves.values)])]
        super().__init__("finding", claims, f"{self.measure.source} Each panel has its own axis.")

    def _any_smallest_gap(self) -> float:
        """Without a declared one, only a verdict that every smallest gap leads to is given."""
        rule = partial(ruling, self.measure, self.arms, self.steps, sign=self.sign)
        if rule(0).story != rule(math.inf).story:
            raise Question(
                f"what is the smallest gap that counts, in the units of "
                f"{tables.quote(self.measure.title)}? Here the verdict depends on it.",
                "smallest_gap",
            )
        return math.inf

    def _claims(self) -> Iterator[Claim]:
        kind, (blocks, tail, end) = self.verdict.kind, self.steps
        story = f"**{self.verdict.title}.** {self.verdict.story or 'There are too few seeds'}"
        yield over_time(story, self.measure, self.arms, self.steps)
        _, middle, last = estimates_in(self.contrasts)
        if kind == "inconclusive" and last.reach < self.smallest:
            yield Claim("At the end, though, any gap is clearly too small to count.")
        if kind in ("critical-period", "late-lead"):
            yield Claim("Whether other training could cure the gap is a second question.")
        if kind in ("inconclusive", "no-gap"):
            for side, arm in zip((self.sign, -self.sign), self.arms, strict=True):
                later = zip(READINGS[1:], (middle, last), strict=True)
                if when := [f"the {reading}" for reading, gap in later if gap.side == side]:
                    yield Claim(f"{named(arm)} does lead clearly after {listed(when)}.")
        yield Claim(
            f"The blocks end at step {blocks}, the tail at {tail} and the extension at {end}. "
            f"{'Lower' if self.sign < 0 else 'Higher'} is better."
        )

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return pd.DataFrame(self.measure.contrast(self.arms, reading) for reading in READINGS)

    def figures(self) -> Iterable[Figure]:
        yield from super().figures()
        yield self.measure.trajectories()

    def details(self) -> Iterable[str]:
        yield self.verdict.reason
        rows = self.contrasts
        gaps = [gap.in_digits(self.measure.digits) for gap in estimates_in(rows)]
        title = escape_markup(f"{self.measure.title}, {minus(self.arms)}")
        yield table(rows[["reading", "step"]].assign(**{title: gaps}))
        declared = self.choices.smallest_gap
        yield (
            f"The smallest gap that counts is {declared:g}. {_TRUST}"
            if declared
            else f"No smallest gap was declared, and none would change this verdict. {_TRUST}"
        )
        yield bullets(map(escape_markup, describe_columns(self.columns.summary())))

    def detail_figures(self) -> Iterable[Figure]:
        yield self.measure.contrasts(self.arms)
        yield self.measure.gap(self.arms)

    def numbers(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.kind,
            "train_longer": self.verdict.train_longer,
            "reason": plain(f"{self} {self.verdict.reason}"),
            "contrasts": self.contrasts,
            "metric": self.measure.title,
            "lower_is_better": self.sign < 0,
            "smallest_gap": self.choices.smallest_gap,
            "seeds": self.seeds,
        }

    def summary(self) -> dict[str, Any]:
        read = self.columns.summary()
        return as_data(self.numbers() | {"findings": [words_of(self)]} | read)

    def markdown(self, embed: Embed | None = None) -> str:
        title = f"# The curves in {escape_markup(self.name)}"
        return "\n\n".join([title, *section(self, "##", embed)])


def _rises_with_success(metric: str) -> bool:
    name = metric.casefold()
    is_score = _LIKE_A_SCORE.search(name) or name in METRIC_TITLES
    return bool(is_score) and not _LIKE_A_LOSS.search(name)


def _uneven(values: pd.DataFrame) -> Iterator[str]:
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
