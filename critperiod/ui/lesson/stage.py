"""What the parts of the lesson share: large type, and one plain score."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import streamlit as st

from critperiod.analysis.contrasts import bands, by_seed, gaps, select
from critperiod.analysis.paired import Estimate, estimate
from critperiod.charts.style import INK
from critperiod.charts.trajectories import trajectory_chart
from critperiod.report.figures import Figure, sourced
from critperiod.report.provenance import BANDS, provenance
from critperiod.store.study import Study

PAIR = ("early", "late")
PASSED = "Puzzles passed"


def say(text: str, key: str = "") -> None:
    with st.container(key=f"lesson_text{key}"):
        st.markdown(text)


def passed(study: Study, arm: str, reading: str, foil: str = "color") -> float:
    """The mean text score on held-out groups."""
    values = select(study, "text", "held-out", foil)
    return float(by_seed(values, arm, study.spec.readings[reading]).mean())


def lead(study: Study, reading: str) -> Estimate:
    values = select(study, "text", "held-out", "color")
    return estimate(gaps(values, PAIR, study.spec.readings[reading]))


def leader(gap: Estimate) -> str:
    return "Early" if gap.clearly_above else "Late" if gap.clearly_below else "Neither"


def legible(chart: alt.LayerChart, size: int = 18) -> alt.LayerChart:
    """In type that is large and dark enough for a projector."""
    type_: dict[str, Any] = {"labelFontSize": size, "titleFontSize": size, "labelColor": INK}
    large: alt.LayerChart = chart.configure_axis(titleColor=INK, **type_).configure_legend(**type_)
    return large


def course(study: Study, reading: str, arms: Sequence[str] = PAIR, small: bool = False) -> Figure:
    """Puzzles passed up to a reading."""
    until = study.spec.readings[reading]
    values = select(study, "text", "held-out", "color")
    curves = bands(values[values["arm"].isin(arms) & (values["step"] <= until)], ["arm", "step"])
    size = 11 if small else 17
    chart = trajectory_chart(
        study.spec,
        curves,
        PASSED,
        until=until,
        scale=alt.Scale(domain=[0, 1]),
        height=290 if small else 370,
        size=size,
    )
    caption = provenance(study, step=f"0-{until}") + " Text score on held-out color swaps."
    return Figure(
        legible(chart, size + 1).configure_axisY(format="%", tickCount=5),
        sourced(curves, study, metric="text", split="held-out", foil="color"),
        study.name,
        caption if small else f"{caption} {BANDS}",
    )
