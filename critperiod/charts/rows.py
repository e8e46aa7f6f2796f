"""Charts with a label, some marks and their numbers in each row."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from critperiod.charts.style import INK, MUTED, Layouts

_WIDE_ROW, _NARROW_ROW, _LINE = 24, 58, 16
_PLOT = 420  # the width of the marks in a saved file


def row_layouts(
    rows: pd.DataFrame, marks: Sequence[alt.Chart], reference: float, paint: Any
) -> Layouts:
    """`rows` has label and numbers. `marks` have no data and no y; a line stands at `reference`.

    The words stand on both sides of the marks where there is room, and above them where not.
    """
    y = alt.Y("label:N", sort=list(rows["label"]), title=None)
    line = alt.Chart().encode(x=alt.datum(reference))
    numbers = alt.Chart().encode(text="numbers:N", color=paint)

    labels = alt.Axis(labelLimit=340, ticks=False, domain=False, labelFontSize=13, labelColor=INK)
    beside = [
        *marks,
        numbers.mark_text(align="left", dx=14, fontSize=13).encode(x=alt.value("width")),
    ]
    wide = [
        line.properties(data=alt.InlineData([{}])).mark_rule(color=MUTED),
        *(layer.encode(y.axis(labels)) for layer in beside),
    ]

    def above(words: alt.Chart, lines: int, size: int) -> alt.Chart:
        placed = words.encode(y.axis(None), x=alt.value(0))
        limit = alt.ExprRef("width")
        return placed.mark_text(align="left", dy=-lines * _LINE, fontSize=size, limit=limit)

    stub = line.mark_tick(color=MUTED, orient="vertical", size=_LINE, thickness=1, opacity=1)
    track = alt.Chart().mark_rule(color=MUTED, opacity=0.25)
    narrow = [
        *(layer.encode(y.axis(None)) for layer in (track, stub, *marks)),
        above(alt.Chart().encode(text="label:N", color=alt.value(INK)), 2, 13),
        above(numbers, 1, 12),
    ]
    return Layouts(
        alt.LayerChart(data=rows, layer=wide, width=_PLOT, height=alt.Step(_WIDE_ROW)),
        alt.LayerChart(data=rows, layer=narrow, height=alt.Step(_NARROW_ROW)),
    )
