"""Estimates with their intervals, one to a row."""

import altair as alt
import pandas as pd

from critperiod.analysis.paired import estimates_in
from critperiod.charts.style import ACCENT, INK, zero_line

LEGEND = "Bars are 95% intervals. A filled mark is clear of 0 (p < 0.05); ◆ is the primary result."
_ROW = 24


def forest_chart(rows: pd.DataFrame, title: str) -> alt.LayerChart:
    """`rows` has label, delta, low, high, p, pairs and primary; `note` is optional."""
    estimates = estimates_in(rows)
    notes = rows["note"] if "note" in rows else [""] * len(rows)
    shown = rows[["label", "primary", "delta", "low", "high", "p", "pairs"]].assign(
        clear=[each.clear for each in estimates],
        numbers=[f"{each}{note}" for each, note in zip(estimates, notes, strict=True)],
    )
    axis = alt.Axis(labelLimit=320, ticks=False, domain=False, labelFontSize=13, labelColor=INK)
    base = alt.Chart(shown).encode(
        alt.Y("label:N", sort=list(shown["label"]), title=None, axis=axis)
    )
    paint = alt.when("datum.primary").then(alt.value(ACCENT)).otherwise(alt.value(INK))
    x = alt.X("low:Q", title=title, axis=alt.Axis(grid=False, tickCount=6))
    layers = [
        zero_line("x"),
        base.mark_rule(strokeWidth=2).encode(x, x2="high:Q", color=paint),
        base.mark_point(opacity=1, filled=True, strokeWidth=1.5).encode(
            x="delta:Q",
            color=paint,
            stroke=paint,
            fillOpacity=alt.when("datum.clear").then(alt.value(1)).otherwise(alt.value(0)),
            shape=alt.when("datum.primary")
            .then(alt.value("diamond"))
            .otherwise(alt.value("circle")),
            size=alt.when("datum.primary").then(alt.value(170)).otherwise(alt.value(60)),
            tooltip=["label:N", "numbers:N", alt.Tooltip("p:Q", format=".3f"), "pairs:Q"],
        ),
        base.mark_text(align="left", dx=14, fontSize=12).encode(
            x=alt.value("width"), text="numbers:N", color=paint
        ),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(_ROW))
