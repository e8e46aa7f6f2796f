"""A shipped study as the lesson reads it. "Puzzles passed" is the held-out text score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pandas as pd

from critperiod.analysis.curves import bands, by_seed, gaps, select_rows
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import Estimate, estimate, mean_interval
from critperiod.charts.style import INK, arm_styles
from critperiod.findings.provenance import provenance, sourced
from critperiod.lesson.drawing import PASSED_TITLE, AxisSection, LineStyle, line_chart
from critperiod.lesson.slide import Screen
from critperiod.spec.task import Metric
from critperiod.store.catalog import SHIPPED
from critperiod.store.study import Study
from critperiod.store.sweeps import open_named
from critperiod.tables.writing import to_csv
from critperiod.world.groups import Groups, evaluation_groups

PAIR = ("early", "late")
MEANS_NOTE = "Means, with 95% intervals."
# The held-out group that is shown: blue and yellow, which most color-blind people tell apart.
_PUZZLE = 5

_STYLES = arm_styles([*PAIR, "therapy", "color"])
# The studies call both kinds of twins early and late. Here each kind has names of its own.
ORDER_STYLES = {
    "early": LineStyle("Early", _STYLES["early"].color),
    "late": LineStyle("Late", _STYLES["late"].color, "9 5"),
}
COLOR_STYLES = {
    "early": LineStyle("Color-first", _STYLES["color"].color),
    "late": LineStyle("Gray-first", INK),  # unbroken, unlike the gray line for guessing
}
THERAPY_STYLE = LineStyle("Gray-first with therapy", _STYLES["therapy"].color, "3 4")


class SlideFigure(NamedTuple):
    """A figure's HTML, and the rows of numbers that it shows."""

    html: str
    rows: pd.DataFrame


@cache
def shipped_study(name: str) -> Study:
    """Opens a shipped study, even if a user has one of that name. A cell is SWEEP/CELL."""
    return open_named(SHIPPED / name)


def leader_of(gap: Estimate, smallest: float = 0) -> str:
    """Returns who leads clearly, and by `smallest` or more: "early", "late" or "neither"."""
    if not gap.clear or abs(gap.delta) < smallest:
        return "neither"
    return "early" if gap.clearly_above else "late"


@dataclass(frozen=True)
class Twins:
    """A shipped study's results on one kind of puzzle.

    A `reading` is the name of a step at which the study is measured, such as "blocks" or "tail".
    """

    name: str
    foil: str = "color"
    metric: Metric = "text"

    @property
    def study(self) -> Study:
        return shipped_study(self.name)

    @property
    def readings(self) -> Mapping[str, int]:
        """The step of each reading."""
        return self.study.spec.readings

    @property
    def values(self) -> pd.DataFrame:
        """The metric on held-out puzzles, for each arm, seed and step."""
        return select_rows(self.study.metrics, self.metric, "held-out", self.foil)

    def mean_and_interval(self, arm: str, reading: str) -> tuple[float, float, float]:
        """Returns an arm's mean over the seeds, and the two ends of its 95% interval."""
        return mean_interval(by_seed(self.values, arm, self.readings[reading]))

    def passed(self, arm: str, reading: str) -> str:
        """Returns the mean share of puzzles that an arm passes, as a text such as "84%"."""
        return percent(self.mean_and_interval(arm, reading)[0])

    def lead(self, reading: str, arms: tuple[str, str] = PAIR) -> Estimate:
        """Returns how far the first of `arms` is ahead of the second."""
        return estimate(gaps(self.values, arms, self.readings[reading]))

    def leader(self, reading: str) -> str:
        """Returns the twin that is clearly ahead: "early", "late" or "neither"."""
        return leader_of(self.lead(reading))

    def curves(self, arms: Iterable[str], steps: Iterable[int]) -> pd.DataFrame:
        """Returns a row with the mean, its interval and its source for each arm and step."""
        values = self.values
        rows = bands(values[values["arm"].isin(arms) & values["step"].isin(steps)], ["arm", "step"])
        return sourced(rows, self.study, metric=self.metric, split="held-out", foil=self.foil)

    def training_chart(
        self,
        styles: Mapping[str, LineStyle],
        until: str,
        curves_until: str = "",
        title: str = PASSED_TITLE,
        sections: Sequence[AxisSection] = (),
        marked_step: int | None = None,
    ) -> SlideFigure:
        """Returns a chart of the arms that `styles` names, from the start to the reading `until`.

        The curves can stop earlier, at `curves_until`, so that they give no answer away.
        Without `sections`, the axis is divided by the phases of the last arm.
        """
        rows = self.curves(styles, range(self.readings[curves_until or until] + 1))
        # Until its therapy, the treated copy's curve would only hide the untreated one.
        rows = rows[(rows["arm"] != "therapy") | (rows["step"] >= self.readings.get("tail", 0))]
        curves = {style: rows[rows["arm"] == arm] for arm, style in styles.items()}
        sections = sections or self.sections(until, arm=list(styles)[-1])
        return SlideFigure(line_chart(title, curves, sections, marked_step=marked_step), rows)

    def sections(self, until: str, arm: str = "late") -> list[AxisSection]:
        """Returns an arm's phases up to a reading. Blocks get numbers, as twins differ in them."""
        sections = []
        for number, (phase, start, end) in enumerate(self.study.spec.arms[arm].spans, 1):
            if end <= self.readings[until]:
                name = f"block {number}" if end <= self.readings["blocks"] else phase.name
                sections.append(AxisSection(name, start, end))
        return sections

    def puzzle(self) -> Groups:
        """Returns the one held-out group that the lesson shows."""
        world = self.study.spec.world
        return evaluation_groups(world, "held-out", self.foil, _PUZZLE + 1).take([_PUZZLE])


def question_screen(words: str, twins: Twins, figure: SlideFigure) -> Screen:
    """Returns a screen whose caption says what was measured, but does not name the study."""
    pairs = len(twins.study.seeds)
    caption = f"{pairs} pairs of twins, tested on {twins.foil} swaps. {MEANS_NOTE}"
    return Screen(words, figure.html, caption)


def answer_screen(words: str, *figures: SlideFigure, note: str = "") -> Screen:
    """Returns a screen with its figures' numbers, and a caption of their sources and the `note`."""
    rows = pd.concat(figure.rows for figure in figures)
    sources = []
    for name, steps in rows.groupby("study", sort=False)["step"]:
        span = f"{steps.min()}-{steps.max()}" if steps.nunique() > 1 else int(steps.min())
        sources.append(provenance(shipped_study(str(name)), step=span))
    swaps = " and ".join(rows["foil"].unique())
    caption = " ".join(filter(None, [*sources, f"Held-out {swaps} swaps.", MEANS_NOTE, note]))
    return Screen(words, "".join(figure.html for figure in figures), caption, to_csv(rows))
