"""One measure's curves as a plain table, with its figures and the claims that quote it.

A study's curves and a user's own both become a `Measure`, and share everything from there on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands, by_seed, gap_curves, gaps
from critperiod.analysis.notation import decimal, listed, percent
from critperiod.analysis.paired import estimate
from critperiod.charts.names import minus, short_minus
from critperiod.findings.finding import Figure, Finding, moment, named
from critperiod.findings.provenance import BANDS
from critperiod.spec.study import StudySpec


@dataclass(frozen=True, eq=False)
class Measure:
    values: pd.DataFrame  # rows of arm, seed, step and value
    readings: Mapping[str, int]
    title: str  # for figures: Text score
    name: str  # for sentences, as Markdown: text score
    tests: str  # what it was taken on: color foils
    scope: str  # for the end of a sentence: text score on color foils, seeds 0-19
    source: str  # for captions
    about: Mapping[str, str]  # columns for saved tables, which have no caption
    share: bool = False  # it runs from 0 to 1
    digits: int = 2
    axis: str = "Updates"  # what the steps count
    spec: StudySpec | None = None

    @property
    def phases(self) -> pd.DataFrame:
        """Without a spec, the stretches between the readings stand for them."""
        if self.spec:
            return charts.trajectories.scored_phases(self.spec)
        ends = {**self.readings, "": self.values["step"].max()}
        spans = pd.DataFrame({"phase": ends.keys(), "end": ends.values()}).drop_duplicates("end")
        spans["start"] = spans["end"].shift(fill_value=0)
        return self.values[["arm"]].drop_duplicates().merge(spans, how="cross")

    def only(self, arms: Iterable[str]) -> Self:
        return replace(self, values=self.values[self.values["arm"].isin(list(arms))])

    def mean(self, arm: str, step: int) -> float:
        return float(by_seed(self.values, arm, step).mean())

    def score(self, arm: str, step: int) -> str:
        return self.written(self.mean(arm, step))

    def written(self, value: float) -> str:
        return percent(value) if self.share else decimal(value, self.digits)

    def contrast(self, arms: tuple[str, str], reading: str) -> dict[str, Any]:
        step = self.readings[reading]
        row = {"arms": list(arms), "reading": reading, "step": step, "metric": self.about["metric"]}
        return row | asdict(estimate(gaps(self.values, arms, step)))

    def contrasts(self, arms: tuple[str, str]) -> Figure:
        rows = pd.DataFrame(self.contrast(arms, reading) for reading in self.readings)
        drawn = rows.assign(label="End of " + rows["reading"], primary=False)
        chart = charts.rows.forest_chart(drawn, f"{self.title}, {short_minus(arms)}", self.digits)
        numbers = rows.assign(**self.about, arms=minus(arms))
        return Figure(chart, numbers, "contrasts", f"{self.source} {charts.rows.MARKS}.")

    def trajectories(self, singly: bool = False) -> Figure:
        """`singly` draws each seed."""
        curves, seeds = bands(self.values, ["arm", "step"]), self.values if singly else None
        scale = charts.style.SHARE if self.share else None if self.spec else charts.style.FITTED
        chart = charts.trajectories.curves_chart(
            self.phases, curves, self.title, seeds=seeds, scale=scale, axis=self.axis
        )
        numbers = (self.values if singly else curves).assign(**self.about)
        return Figure(chart, numbers, "trajectories", f"{self.title}. {self.source} {BANDS}")

    def gap(self, arms: tuple[str, str], singly: bool = False) -> Figure:
        paired = gap_curves(self.values, arms)
        curve, seeds = bands(paired, ["step"]), paired if singly else None
        chart = charts.trajectories.gap_chart(
            self.phases, arms, curve, self.title, seeds, self.axis
        )
        numbers = (paired if singly else curve).assign(**self.about, arms=minus(arms))
        caption = f"{self.title}, {minus(arms)}, paired by seed. {self.source} {BANDS}"
        return Figure(chart, numbers, "gap", caption)


class Claim(NamedTuple):
    text: str
    quoted: Sequence[tuple[Measure, int]] = ()  # each at a step


def claim_over_time(
    opening: str, measure: Measure, arms: Sequence[str], steps: Iterable[int]
) -> Claim:
    steps = list(dict.fromkeys(steps))
    scores = (
        f"{listed(measure.score(arm, step) for arm in arms)} {moment(measure.readings, step)}"
        for step in steps
    )
    words = f"{listed(map(named, arms))} score {', then '.join(scores)} ({measure.scope})"
    return Claim(f"{opening}: {words}.", [(measure, step) for step in steps])


class Claims(Finding):
    """Its figure has a panel for each moment that its words quote, so they cannot disagree."""

    def __init__(self, name: str, claims: Iterable[Claim], caption: str) -> None:
        self._name, self._caption, made = name, caption, list(claims)
        self.sentence, *self.notes = (claim.text for claim in made)
        self._quoted = [each for claim in made for each in claim.quoted]

    def figures(self) -> Iterable[Figure]:
        if not self._quoted:
            return
        first, panels = self._quoted[0][0], dict[str, pd.DataFrame]()
        for each, step in self._quoted:
            means = bands(each.values[each.values["step"] == step], ["arm", "step"])
            what = each.tests if each.title == first.title else each.title
            panel = ", ".join(filter(None, (what, moment(each.readings, step)))).capitalize()
            panels.setdefault(panel, means.assign(**each.about))
        rows = pd.concat(panels, names=["panel", None]).reset_index("panel")
        title = first.title if rows["metric"].nunique() == 1 else "Share"
        drawn = charts.arms.with_labels_and_colors(rows, first.phases["arm"])
        drawn["written"] = rows["mean"].map(first.written)
        chart = charts.arms.mean_panels(drawn, title, first.share)
        yield Figure(chart, rows, self._name, f"{self._caption} {BANDS}")
