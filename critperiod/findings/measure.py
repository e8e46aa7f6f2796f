"""One measure's curves as a plain table, with its figures and the claims that quote it.

A study's curves and a user's own both become a `Measure`, and share everything from there on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from critperiod import charts
from critperiod.analysis.curves import bands, by_seed, gap_curves, gaps
from critperiod.analysis.notation import decimal, listed, percent, points, signed
from critperiod.analysis.paired import estimate
from critperiod.charts.names import minus, short_minus
from critperiod.findings.finding import Figure, Finding, moment, named
from critperiod.findings.provenance import BANDS
from critperiod.spec.study import StudySpec


@dataclass(frozen=True, eq=False)
class Measure:
    """One measure's curves, with the words that name it in sentences, figures and tables."""

    values: pd.DataFrame  # rows of arm, seed, step and value
    readings: Mapping[str, int]
    title: str  # for figures: Puzzles passed
    name: str  # for sentences, as Markdown: puzzles passed
    tests: str  # what it was taken on: color foils
    scope: str  # for details: puzzles passed on color foils, seeds 0-19
    source: str  # for captions
    about: Mapping[str, str]  # columns for saved tables, which have no caption
    action: str = ""  # what an arm with some score does: passes {} of the puzzles
    share: bool = False  # it runs from 0 to 1
    digits: int = 2
    axis: str = "Steps"  # what the steps count
    spec: StudySpec | None = None

    @property
    def phases(self) -> pd.DataFrame:
        """Each arm's phases. Without a spec, the stretches between the readings stand for them."""
        if self.spec:
            return charts.trajectories.scored_phases(self.spec)
        ends = {**self.readings, "": self.values["step"].max()}
        spans = pd.DataFrame({"phase": ends.keys(), "end": ends.values()}).drop_duplicates("end")
        spans["start"] = spans["end"].shift(fill_value=0)
        return self.values[["arm"]].drop_duplicates().merge(spans, how="cross")

    def only(self, arms: Iterable[str]) -> Self:
        """Returns the same measure with only these arms."""
        return replace(self, values=self.values[self.values["arm"].isin(list(arms))])

    def mean(self, arm: str, step: int) -> float:
        """Returns an arm's mean over the seeds at a step."""
        return float(by_seed(self.values, arm, step).mean())

    def score(self, arm: str, step: int) -> str:
        """Returns that mean as text."""
        return self.written(self.mean(arm, step))

    def scores(self, arms: Sequence[str], step: int) -> str:
        """Writes the arms' means as a clause: "*Late* passes 98% of the puzzles and *Early* 9%"."""
        if not self.action:
            each = (f"{self.score(arm, step)} for {named(arm)}" for arm in arms)
            return f"the {self.name} is {listed(each)}"
        first, *others = arms
        opening = f"{named(first)} {self.action.format(self.score(first, step))}"
        return listed([opening, *(f"{named(arm)} {self.score(arm, step)}" for arm in others)])

    def scores_over_time(self, arms: Sequence[str], steps: Iterable[int]) -> str:
        """Writes the arms' means at each step as a sentence, with what they were measured on."""
        scores = (
            f"{listed(self.score(arm, step) for arm in arms)} {moment(self.readings, step)}"
            for step in dict.fromkeys(steps)
        )
        return f"{listed(map(named, arms))} score {', then '.join(scores)} ({self.scope})."

    def written(self, value: float) -> str:
        """Writes a value of this measure: in percent if it is a share."""
        return percent(value) if self.share else decimal(value, self.digits)

    def written_gap(self, gap: float) -> str:
        """Writes the size of a gap: in points if this measure is a share."""
        if self.share:
            return points(gap)
        return f"{signed(abs(gap), self.digits).removeprefix('+')} in {self.name}"

    def contrast(self, arms: tuple[str, str], reading: str) -> dict[str, Any]:
        """Returns the gap between two arms at a reading, as a row of a table."""
        step = self.readings[reading]
        row = {"arms": list(arms), "reading": reading, "step": step, "metric": self.about["metric"]}
        return row | asdict(estimate(gaps(self.values, arms, step)))

    def contrasts(self, arms: tuple[str, str]) -> Figure:
        """Draws the gap between two arms at each reading, with its interval."""
        rows = pd.DataFrame(self.contrast(arms, reading) for reading in self.readings)
        drawn = rows.assign(label="End of " + rows["reading"], primary=False)
        chart = charts.rows.forest_chart(drawn, f"{self.title}, {short_minus(arms)}", self.digits)
        numbers = rows.assign(**self.about, arms=minus(arms))
        return Figure(chart, numbers, "contrasts", f"{self.source} {charts.rows.MARKS}.")

    def trajectories(self, each_seed: bool = False) -> Figure:
        """Draws each arm's mean over training. `each_seed` adds a line for each seed."""
        curves = bands(self.values, ["arm", "step"])
        seeds = self.values if each_seed else None
        scale = None if self.spec else charts.style.FITTED
        if self.share:
            scale = charts.style.SHARE
        chart = charts.trajectories.curves_chart(
            self.phases, curves, self.title, seeds=seeds, scale=scale, axis=self.axis
        )
        numbers = (self.values if each_seed else curves).assign(**self.about)
        return Figure(chart, numbers, "trajectories", f"{self.title}. {self.source} {BANDS}")

    def gap(self, arms: tuple[str, str], each_seed: bool = False) -> Figure:
        """Draws the paired gap over training. `each_seed` adds a line for each seed."""
        paired = gap_curves(self.values, arms)
        curve = bands(paired, ["step"])
        seeds = paired if each_seed else None
        chart = charts.trajectories.gap_chart(
            self.phases, arms, curve, self.title, seeds, self.axis
        )
        numbers = (paired if each_seed else curve).assign(**self.about, arms=minus(arms))
        caption = f"{self.title}, {minus(arms)}, paired by seed. {self.source} {BANDS}"
        return Figure(chart, numbers, "gap", caption)


class Claim(NamedTuple):
    """A sentence, and the measures and steps whose scores it quotes."""

    text: str
    quoted: Sequence[tuple[Measure, int]] = ()
    is_caveat: bool = False  # it changes what a reader should make of the finding's sentence


class Claims(Finding):
    """A finding made of claims: the first is its sentence, and the others are its notes.

    Its figure has a panel for each moment that the claims quote, so the two cannot disagree.
    `caveats` are the notes that belong beside the sentence, also in a place with little room.
    """

    def __init__(self, name: str, claims: Iterable[Claim], caption: str) -> None:
        self._name = name
        self._caption = caption
        claims = list(claims)
        self.sentence, *self.notes = (claim.text for claim in claims)
        self.caveats = [claim.text for claim in claims if claim.is_caveat]
        self.other_notes = [note for note in self.notes if note not in self.caveats]
        self._quoted = [each for claim in claims for each in claim.quoted]

    def figures(self) -> Iterable[Figure]:
        if not self._quoted:
            return
        first, _ = self._quoted[0]
        panels: dict[str, pd.DataFrame] = {}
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
