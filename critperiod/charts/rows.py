"""Charts with a label, some marks and their numbers in each row, such as estimates."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from critperiod.analysis.paired import estimates_in
from critperiod.charts.style import ACCENT, INK, MUTED, Layouts, where

_WIDE_ROW, _NARROW_ROW = 24, 58  # a row's height in each layout
_LINE_HEIGHT = 16
_PLOT_WIDTH = 420  # the width of the marks in a saved file


def row_layouts(
    rows: pd.DataFrame, marks: Sequence[alt.Chart], reference: float, color: Any
) -> Layouts:
    """Lays out a row for each label, with its marks, its numbers and a line at `reference`.

    `rows` has the columns label and numbers. `marks` are layers with no data and no y. `color` is
    that of the numbers. The words stand on both sides of the marks where there is room, and above
    them where not.
    """
    y = alt.Y("label:N", sort=list(rows["label"]), title=None)
    line = alt.Chart().encode(x=alt.XDatum(reference))
    numbers = alt.Chart().encode(text="numbers:N", color=color)

    labels = alt.Axis(labelLimit=340, ticks=False, domain=False, labelFontSize=13, labelColor=INK)
    beside = [
        *marks,
        numbers.mark_text(align="left", dx=14, fontSize=13).encode(x=alt.XValue("width")),
    ]
    wide = [
        line.properties(data=alt.InlineData([{}])).mark_rule(color=MUTED),
        *(layer.encode(y.axis(labels)) for layer in beside),
    ]

    def above(words: alt.Chart, lines: int, size: int) -> alt.Chart:
        placed = words.encode(y.axis(None), x=alt.XValue(0))
        limit = alt.ExprRef("width")
        return placed.mark_text(align="left", dy=-lines * _LINE_HEIGHT, fontSize=size, limit=limit)

    reference_tick = line.mark_tick(
        color=MUTED, orient="vertical", size=_LINE_HEIGHT, thickness=1, opacity=1
    )
    track = alt.Chart().mark_rule(color=MUTED, opacity=0.25)
    narrow = [
        *(layer.encode(y.axis(None)) for layer in (track, reference_tick, *marks)),
        above(alt.Chart().encode(text="label:N", color=alt.ColorValue(INK)), 2, 13),
        above(numbers, 1, 12),
    ]
    return Layouts(
        alt.LayerChart(data=rows, layer=wide, width=_PLOT_WIDTH, height=alt.Step(_WIDE_ROW)),
        alt.LayerChart(data=rows, layer=narrow, height=alt.Step(_NARROW_ROW)),
    )


# What a caption says of a forest chart: without a primary result, and with one.
MARKS = "Bars are 95% intervals. A filled mark is clear of 0 (p < 0.05)"
LEGEND = f"{MARKS}; ◆ is the primary result."


def forest_chart(rows: pd.DataFrame, title: str, digits: int = 2) -> Layouts:
    """Draws each paired gap as a point with its interval, beside a line at zero.

    `rows` has the columns label, delta, low, high, p, pairs and primary.
    """
    estimates = estimates_in(rows)
    data = rows[["label", "primary", "delta", "low", "high"]].assign(
        clear=[estimate.clear for estimate in estimates],
        numbers=[estimate.in_digits(digits) for estimate in estimates],
    )
    color = alt.ColorValue(INK, condition=where("primary", ACCENT))
    x = alt.X("low:Q", title=title, axis=alt.Axis(grid=False, tickCount=6)).scale(padding=10)
    bars = alt.Chart().mark_rule(strokeWidth=2).encode(x, x2="high:Q", color=color)
    points = alt.Chart().mark_point(opacity=1, filled=True, strokeWidth=1.5)
    points = points.encode(
        x="delta:Q",
        color=color,
        stroke=alt.StrokeValue(INK, condition=where("primary", ACCENT)),
        fillOpacity=alt.FillOpacityValue(0, condition=where("clear", 1)),
        shape=alt.ShapeValue("circle", condition=where("primary", "diamond")),
        size=alt.SizeValue(60, condition=where("primary", 170)),
        tooltip=["label:N", "numbers:N"],
    )
    return row_layouts(data, [bars, points], 0, color)
