"""Grids of numbers: what a block contains, and what an edit does where."""

from collections.abc import Collection

import altair as alt
import pandas as pd

from critperiod.charts.style import ACCENT, LEGEND_COLUMNS, MUTED, zero_line

PICK = "pick"  # the selection that a click on an effect map makes
_DARK = "#1b1e24"
_TOP = alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False)


def contents_chart(counts: pd.DataFrame, held_out: Collection[str]) -> alt.LayerChart:
    """`counts` has color, shape and objects."""
    stars = (counts["color"] + " " + counts["shape"]).isin(held_out).map({True: "★ ", False: ""})
    base = alt.Chart(counts.assign(label=stars + counts["objects"].astype(str))).encode(
        alt.X("shape:N", sort=None, title=None, axis=_TOP), alt.Y("color:N", sort=None, title=None)
    )
    scale = alt.Scale(range=["#ffffff", "#b3a8f2"], domainMin=0, interpolate="rgb")
    cells = base.mark_rect(stroke=MUTED, strokeWidth=0.5)
    shaded = cells.encode(alt.Color("objects:Q", scale=scale, legend=None))
    labels = base.mark_text(color=_DARK).encode(text="label:N")
    return alt.LayerChart(layer=[shaded, labels], width=320, height=alt.Step(30))


def effect_map(cells: pd.DataFrame, limit: float, title: str) -> alt.LayerChart:
    """`cells` has layer, part (a label), index, change and chosen. Colors span ± `limit`."""
    base = alt.Chart(cells.assign(row="layer " + cells["layer"].astype(str))).encode(
        alt.X("part:N", sort=None, title=title, axis=_TOP), alt.Y("row:N", title=None)
    )
    colors = ["#ee8a93", "#ffffff", "#6fcfa6"]
    scale = alt.Scale(domain=[-limit, 0, limit], range=colors, interpolate="rgb")
    pick = alt.selection_point(name=PICK, fields=["layer", "index"], toggle=False)
    rects = base.mark_rect(stroke=MUTED, strokeWidth=0.5, cursor="pointer").add_params(pick)
    labels = base.mark_text(color=_DARK, fontSize=13)
    layers = [
        rects.encode(alt.Color("change:Q", scale=scale, legend=None)),
        labels.encode(text=alt.Text("change:Q", format="+.2f")),
        base.transform_filter("datum.chosen").mark_rect(
            filled=False, stroke=ACCENT, strokeWidth=4, description="On the sliders"
        ),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(40))


def dose_chart(doses: pd.DataFrame) -> alt.LayerChart:
    """`doses` has where, strength and margin."""
    legend = alt.Legend(
        title=None,
        symbolType="stroke",
        symbolSize=600,
        symbolStrokeWidth=2.5,
        orient="top",
        columns=LEGEND_COLUMNS,
    )
    colors = alt.Scale(range=[ACCENT, "#12a07a", "#cc5fa0", MUTED, "#b3930b"])
    lines = alt.Chart(doses).mark_line(strokeWidth=2.4)
    encoded = lines.encode(
        alt.X("strength:Q", title="Strength of the edit", axis=alt.Axis(tickCount=5)),
        alt.Y("margin:Q", title="Margin"),
        alt.Color("where:N", sort=None, scale=colors, legend=legend),
        alt.StrokeDash("where:N", sort=None, legend=legend),
    )
    return alt.LayerChart(layer=[zero_line("y"), encoded], height=300)
