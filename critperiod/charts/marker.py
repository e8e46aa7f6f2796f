"""A marker that a slider moves along a chart without drawing the chart again."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from critperiod.charts.style import INK


def marker_name(place: float) -> str:
    return f"Marker at {place:g}"


def markers(places: Sequence[float], field: str) -> alt.Chart:
    """An invisible line at each place. A style sheet shows one, which it finds by its name."""
    rows = pd.DataFrame({field: places, "name": map(marker_name, places)})
    lines = alt.Chart(rows).mark_rule(color=INK, strokeWidth=2, opacity=0)
    return lines.encode(x=f"{field}:Q", description="name:N")
