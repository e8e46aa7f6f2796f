"""Estimates with their intervals, one to a row."""

import altair as alt
import pandas as pd

from critperiod.analysis.paired import estimates_in
from critperiod.charts.rows import row_layouts
from critperiod.charts.style import ACCENT, INK, Layouts

LEGEND = "Bars are 95% intervals. A filled mark is clear of 0 (p < 0.05); ◆ is the primary result."


def forest_chart(rows: pd.DataFrame, title: str) -> Layouts:
    """`rows` has label, delta, low, high, p, pairs and primary; `note` is optional."""
    estimates = estimates_in(rows)
    notes = rows["note"] if "note" in rows else [""] * len(rows)
    shown = rows[["label", "primary", "delta", "low", "high"]].assign(
        clear=[each.clear for each in estimates],
        numbers=[f"{each.with_p}{note}" for each, note in zip(estimates, notes, strict=True)],
    )
    paint = alt.when("datum.primary").then(alt.value(ACCENT)).otherwise(alt.value(INK))
    x = alt.X("low:Q", title=title, axis=alt.Axis(grid=False, tickCount=6)).scale(padding=10)
    bars = alt.Chart().mark_rule(strokeWidth=2).encode(x, x2="high:Q", color=paint)
    points = alt.Chart().mark_point(opacity=1, filled=True, strokeWidth=1.5)
    points = points.encode(
        x="delta:Q",
        color=paint,
        stroke=paint,
        fillOpacity=alt.when("datum.clear").then(alt.value(1)).otherwise(alt.value(0)),
        shape=alt.when("datum.primary").then(alt.value("diamond")).otherwise(alt.value("circle")),
        size=alt.when("datum.primary").then(alt.value(170)).otherwise(alt.value(60)),
        tooltip=["label:N", "numbers:N"],
    )
    return row_layouts(shown, [bars, points], 0, paint)
