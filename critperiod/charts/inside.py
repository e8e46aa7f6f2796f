"""Charts of what lies inside the models: probes, likeness, colors, and blends of weights."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from critperiod.analysis.inside import MEASURE_TITLES, PAIR_TITLES, SHUFFLED, UNTRAINED
from critperiod.charts.marker import markers
from critperiod.charts.names import arm_label
from critperiod.charts.style import (
    ACCENT,
    INK,
    MUTED,
    SHARE,
    ArmStyle,
    Layouts,
    arm_encoding,
    arm_styles,
)
from critperiod.spec.study import StudySpec
from critperiod.spec.vocabulary import COLORS

_BASELINES = {
    UNTRAINED: ArmStyle(MUTED, (5, 3), "cross"),
    SHUFFLED: ArmStyle(MUTED, (1, 3), "triangle-down"),
}
_UPDATES = alt.X("step:Q", title="Updates", axis=alt.Axis(grid=False, tickCount=4))


def probe_chart(spec: StudySpec, means: pd.DataFrame, over: str) -> Layouts:
    """A panel for each measure, `over` step or layer. Rows have arm, measure and a band."""
    styles = {a: s for a, s in (arm_styles(spec.arms) | _BASELINES).items() if a in {*means["arm"]}}
    layers = alt.X("layer:O", title="Layer", axis=alt.Axis(labelAngle=0)).scale(padding=0.25)
    rows = means.assign(panel=means["measure"].map(MEASURE_TITLES))
    return _panels(rows, styles, _UPDATES if over == "step" else layers, "Share right", "%")


def likeness_chart(means: pd.DataFrame) -> Layouts:
    """A panel for each layer. Rows have pair, step, layer and a band."""
    styles = {
        PAIR_TITLES["twin"]: ArmStyle(ACCENT, (1, 0), "circle"),
        PAIR_TITLES["stranger"]: ArmStyle(MUTED, (5, 3), "cross"),
    }
    rows = means.assign(
        arm=means["pair"].map(PAIR_TITLES), panel=means["layer"].map("Layer {}".format)
    )
    return _panels(rows, styles, _UPDATES, "Likeness (CKA)", ".1f")


def _panels(
    rows: pd.DataFrame, styles: Mapping[str, ArmStyle], x: alt.X, title: str, form: str
) -> Layouts:
    names = list(rows["panel"].unique())
    shown = rows.assign(Arm=rows["arm"].map(arm_label))
    sparse = shown["step"].nunique() < 10

    def draw(columns: int, width: int, key_columns: int) -> alt.FacetChart:
        look = arm_encoding(dict(styles), "color", "strokeDash")
        for channel in look.values():
            channel["legend"] |= {"columns": key_columns, "labelLimit": 200}
        y = alt.Y("mean:Q", title=title, scale=SHARE, axis=alt.Axis(format=form, tickCount=4))
        base = alt.Chart().encode(x)
        numbers = [alt.Tooltip(f"{name}:Q", format=".3f") for name in ("mean", "low", "high")]
        parts = [
            base.mark_area(opacity=0.18).encode(y="low:Q", y2="high:Q", color=look["color"]),
            base.mark_line(strokeWidth=2.2).encode(y, **look),
            base.mark_circle(size=45, opacity=int(sparse)).encode(
                y, color=look["color"], tooltip=["Arm:N", "step:Q", "layer:O", *numbers]
            ),
        ]
        header = alt.Header(
            labelFontSize=14, labelFontWeight="bold", labelColor=INK, labelPadding=4
        )
        panel = alt.Facet("panel:N", title=None, sort=names, header=header)
        layered = alt.LayerChart(data=shown, layer=parts, width=width, height=170)
        return layered.facet(panel, columns=columns)

    across = len(names) if len(names) <= 5 else 4
    return Layouts(draw(across, min(400, 780 // across - 15), 6), draw(1, 250, 2))


def color_chart(means: pd.DataFrame) -> Layouts:
    """A color × color table for each arm. Rows have arm, color, other and mean."""
    top = alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False)
    base = alt.Chart().encode(
        alt.X("other:N", sort=COLORS, title=None, axis=top),
        alt.Y("color:N", sort=COLORS, title=None),
    )
    scale = alt.Scale(domain=[0, 1], range=["#ffffff", "#6fcfa6"], interpolate="rgb")
    cells = base.mark_rect(stroke=MUTED, strokeWidth=0.5)
    parts = [
        cells.encode(alt.Color("mean:Q", scale=scale, legend=None)),
        base.mark_text(color="#1b1e24", fontSize=13).encode(text=alt.Text("mean:Q", format=".0%")),
    ]
    rows = means.assign(Arm=means["arm"].map(arm_label))
    tables = alt.LayerChart(data=rows, layer=parts, width=250, height=140)
    header = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=INK)
    arms = alt.Facet("Arm:N", title=None, sort=None, header=header)
    wide, narrow = (tables.facet(arms, columns=n).resolve_axis(x="independent") for n in (3, 1))
    return Layouts(wide, narrow)


def blend_chart(shares: Sequence[float], scores: Sequence[float], other: str) -> alt.LayerChart:
    """The text score along the line between two models' weights."""
    axis = alt.Axis(format="%", grid=False, tickCount=5)
    x = alt.X("share:Q", title=f"Share of the way to {other}", axis=axis)
    y = alt.Y("text:Q", title="Text score", scale=SHARE, axis=alt.Axis(format="%", tickCount=4))
    rows = pd.DataFrame({"share": shares, "text": scores})
    line = alt.Chart(rows).mark_line(color=ACCENT, strokeWidth=2.8, point={"color": ACCENT})
    return alt.LayerChart(layer=[line.encode(x, y), markers(shares, "share")], height=190)
