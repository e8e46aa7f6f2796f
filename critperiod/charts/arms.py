"""Charts that set arms side by side, other than their trajectories."""

import altair as alt
import pandas as pd

from critperiod.charts.style import INK, MUTED, arm_encoding, arm_label, arm_styles
from critperiod.spec.study import StudySpec


def margin_strips(spec: StudySpec, margins: pd.DataFrame, group: int) -> alt.LayerChart:
    """A dot for every group, and a ring around the chosen one. Rows have arm, number and margin."""
    styles = {a: s for a, s in arm_styles(spec.arms).items() if a in set(margins["arm"])}
    look = arm_encoding(styles, "color", "shape", legend=False)
    dots = margins[["number", "margin"]].assign(
        Arm=margins["arm"].map(arm_label),
        spread=(margins["number"] * 0.618 + 0.5) % 1,  # even, and the same on every rerun
    )
    base = alt.Chart(dots).encode(
        alt.X("Arm:N", sort=None, title=None, axis=alt.Axis(labelAngle=0)),
        alt.XOffset("spread:Q", scale=alt.Scale(domain=[-0.15, 1.15])),
        alt.Y("margin:Q", title="Margin of each group"),
        tooltip=["number:Q", alt.Tooltip("margin:Q", format=".2f")],
    )
    ring = base.transform_filter(alt.datum.number == group)
    layers = [
        base.mark_point(filled=True, size=14, opacity=0.55).encode(**look),
        ring.mark_point(color=INK, size=200, strokeWidth=2.5, opacity=1),
    ]
    return alt.LayerChart(layer=layers, height=300)


def onset_chart(
    values: pd.DataFrame, curve: pd.DataFrame, stream: str, title: str
) -> alt.LayerChart:
    """`values` has onset and value for each seed; `curve` has onset, mean, low and high."""
    ticks = alt.Axis(values=curve["onset"].tolist(), grid=False)
    scale = alt.Scale(padding=20, nice=False, zero=False)
    x = alt.X("onset:Q", title=f"Updates before the {stream} block", axis=ticks, scale=scale)
    mean = alt.Chart(curve).encode(x, alt.Y("mean:Q", title=title))
    layers = [
        alt.Chart(values)
        .mark_circle(color=MUTED, size=22)
        .encode(x, y="value:Q", tooltip="seed:N"),
        alt.Chart(curve).mark_rule(color=INK, strokeWidth=2).encode(x, y="low:Q", y2="high:Q"),
        mean.mark_line(color=INK),
        mean.mark_circle(color=INK, size=70, opacity=1),
    ]
    return alt.LayerChart(layer=layers, height=300)


def layer_chart(spec: StudySpec, means: pd.DataFrame, title: str, log: bool) -> alt.FacetChart:
    """`means` has arm, layer, step and value: a small panel for each layer."""
    shown = means[means["value"] > 0] if log else means
    scale = alt.Scale(type="log" if log else "linear")
    return (
        alt.Chart(shown.assign(Arm=shown["arm"].map(arm_label)), width=250, height=130)
        .mark_line(strokeWidth=2)
        .encode(
            alt.X("step:Q", title="Updates", axis=alt.Axis(grid=False, tickCount=4)),
            alt.Y("value:Q", title=title, scale=scale, axis=alt.Axis(tickCount=4, format="~g")),
            **arm_encoding(arm_styles(spec.arms), "color", "strokeDash"),
        )
        .facet(alt.Facet("layer:N", title=None, sort=list(shown["layer"].unique())), columns=3)
    )


def share_bars(rows: pd.DataFrame, title: str, size: int = 13) -> alt.LayerChart:
    """Shares with intervals, labeled in percent. `rows` has label, color, mean, low and high."""
    labels = alt.Axis(labelLimit=260, labelFontSize=size, labelColor=INK, ticks=False)
    base = alt.Chart(rows).encode(alt.Y("label:N", sort=None, title=None, axis=labels))
    axis = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1])
    x = alt.X("mean:Q", title=title, scale=alt.Scale(domainMax=1), axis=axis)
    layers = [
        base.mark_bar(height=size * 1.5).encode(x, color=alt.Color("color:N", scale=None)),
        base.mark_rule(color=INK, strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        base.mark_text(align="left", dx=10, color=INK, fontSize=size, fontWeight="bold").encode(
            x=alt.value("width"), text=alt.Text("mean:Q", format=".0%")
        ),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(size * 2.6))
