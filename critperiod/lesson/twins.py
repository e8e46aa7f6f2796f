"""A shipped study as the lesson reads it. "Puzzles passed" is the held-out text score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import pandas as pd

from critperiod.analysis.curves import bands, by_seed, gaps, select_rows
from critperiod.analysis.notation import percent
from critperiod.analysis.paired import Estimate, estimate, mean_interval
from critperiod.charts.style import INK, arm_styles
from critperiod.findings.provenance import provenance, sourced
from critperiod.lesson.drawing import PASSED, LineStyle, Stretch, lines
from critperiod.lesson.slide import Stop
from critperiod.spec.task import Metric
from critperiod.store.catalog import SHIPPED
from critperiod.store.study import Study
from critperiod.tables.writing import to_csv
from critperiod.world.groups import Groups, evaluation_groups

PAIR = ("early", "late")
MEANS = "Means, with 95% intervals."
_PUZZLE = 5  # of the held-out set: blue and yellow, which most color-blind people tell apart

_STYLES = arm_styles([*PAIR, "therapy", "color"])
# The studies call both kinds of twins early and late. Here each kind has names of its own.
BY_ORDER = {
    "early": LineStyle("Early", _STYLES["early"].color),
    "late": LineStyle("Late", _STYLES["late"].color, "9 5"),
}
BY_COLOR = {
    "early": LineStyle("Color-first", _STYLES["color"].color),
    "late": LineStyle("Gray-first", INK),  # unbroken, unlike the gray line for guessing
}
TREATED = LineStyle("Gray-first with therapy", _STYLES["therapy"].color, "3 4")


@cache
def shipped(name: str) -> Study:
    return Study(SHIPPED / name)


@dataclass(frozen=True)
class Twins:
    """One study on one kind of puzzle. A moment is the name of a reading."""

    name: str
    foil: str = "color"
    metric: Metric = "text"

    @property
    def study(self) -> Study:
        return shipped(self.name)

    @property
    def at(self) -> Mapping[str, int]:
        return self.study.spec.readings

    @property
    def values(self) -> pd.DataFrame:
        return select_rows(self.study.metrics, self.metric, "held-out", self.foil)

    def band(self, arm: str, moment: str) -> tuple[float, float, float]:
        return mean_interval(by_seed(self.values, arm, self.at[moment]))

    def passed(self, arm: str, moment: str) -> str:
        return percent(self.band(arm, moment)[0])

    def lead(self, moment: str, arms: tuple[str, str] = PAIR) -> Estimate:
        return estimate(gaps(self.values, arms, self.at[moment]))

    def leader(self, moment: str) -> str:
        return {1: "early", -1: "late", 0: "neither"}[self.lead(moment).side]

    def curves(self, arms: Iterable[str], steps: Iterable[int]) -> pd.DataFrame:
        values = self.values
        rows = bands(values[values["arm"].isin(arms) & values["step"].isin(steps)], ["arm", "step"])
        return sourced(rows, self.study, metric=self.metric, split="held-out", foil=self.foil)

    def course(
        self, looks: Mapping[str, LineStyle], until: str, known: str = "", title: str = PASSED
    ) -> tuple[str, pd.DataFrame]:
        """A chart and its numbers. The axis goes on to `until` if the curves stop at `known`."""
        rows = self.curves(looks, range(self.at[known or until] + 1))
        # Until its therapy, the treated copy's curve would only hide the untreated one.
        rows = rows[(rows["arm"] != "therapy") | (rows["step"] >= self.at.get("tail", 0))]
        curves = {look: rows[rows["arm"] == arm] for arm, look in looks.items()}
        return lines(title, curves, self.stretches(until, [*looks][-1])), rows

    def stretches(self, until: str, arm: str = "late") -> list[Stretch]:
        return [
            Stretch(f"block {number}" if end <= self.at["blocks"] else phase.name, start, end)
            for number, (phase, start, end) in enumerate(self.study.spec.arms[arm].spans, 1)
            if end <= self.at[until]
        ]

    def puzzle(self) -> Groups:
        world = self.study.spec.world
        return evaluation_groups(world, "held-out", self.foil, _PUZZLE + 1).take([_PUZZLE])


def asking(text: str, twins: Twins, figure: tuple[str, pd.DataFrame]) -> Stop:
    about = f"{len(twins.study.seeds)} pairs of twins, on held-out {twins.foil} swaps. {MEANS}"
    return Stop(text, figure[0], about)


def telling(text: str, *figures: tuple[str, pd.DataFrame], also: str = "") -> Stop:
    """The caption names what the numbers hold, and `also` the source of others that are quoted."""
    rows = pd.concat(rows for _, rows in figures)
    sources = []
    for name, steps in rows.groupby("study", sort=False)["step"]:
        span = f"{steps.min()}-{steps.max()}" if steps.nunique() > 1 else int(steps.min())
        sources.append(provenance(shipped(str(name)), step=span))
    swaps = " and ".join(rows["foil"].unique())
    caption = " ".join(filter(None, [*sources, f"Held-out {swaps} swaps.", MEANS, also]))
    return Stop(text, "".join(html for html, _ in figures), caption, to_csv(rows))
