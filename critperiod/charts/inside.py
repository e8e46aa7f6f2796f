"""Charts of what lies inside the models: probes, likeness, layers, and blends of weights."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from critperiod.analysis.inside import MEASURE_TITLES, PAIR_TITLES, SHUFFLED, UNTRAINED
from critperiod.charts.names import METRIC_TITLES, part_label
from critperiod.charts.style import (
    ACCENT,
    MUTED,
    SHARE,
    ArmStyle,
    Layouts,
    arm_encoding,
    arm_styles,
    band,
    facet_by,
    markers,
    with_arm_labels,
    with_band_tips,
)
from critperiod.charts.trajectories import backdrop, scored_phases
from critperiod.spec.study import StudySpec

_BASELINES = {
    UNTRAINED: ArmStyle(MUTED, (5, 3), "cross"),
    SHUFFLED: ArmStyle(MUTED, (1, 3), "triangle-down"),
}
_PANEL_WIDTH = 250  # of one layer's curves
_STEPS_AXIS = alt.X("step:Q", title="Steps", axis=alt.Axis(grid=False, tickCount=4))


def probe_chart(spec: StudySpec, means: pd.DataFrame, over: str) -> Layouts:
    """Plots the probes' accuracy `over` "step" or "layer", with a panel for each measure.

    `means` has the columns arm, measure, step, layer, mean, low and high.
    """
    styles = arm_styles(spec.arms) | _BASELINES
    layers = alt.X("layer:O", title="Layer", axis=alt.Axis(labelAngle=0)).scale(padding=0.25)
    rows = means.assign(panel=means["measure"].map(MEASURE_TITLES))
    return _line_panels(rows, styles, _STEPS_AXIS if over == "step" else layers, "Share right", "%")


def likeness_chart(means: pd.DataFrame) -> Layouts:
    """Plots how alike two models' activations are during training, with a panel for each layer.

    `means` has the columns pair, step, layer, mean, low and high.
    """
    styles = {
        PAIR_TITLES["twin"]: ArmStyle(ACCENT, (1, 0), "circle"),
        PAIR_TITLES["stranger"]: ArmStyle(MUTED, (5, 3), "cross"),
    }
    last = means["layer"].max()
    panels = means["layer"].map(lambda layer: "Last layer" if layer == last else f"Layer {layer}")
    rows = means.assign(arm=means["pair"].map(PAIR_TITLES), panel=panels)
    rows = rows.sort_values("layer", ascending=False, kind="stable")  # the headline's comes first
    return _line_panels(rows, styles, _STEPS_AXIS, "Likeness (CKA)", ".1f")


def _line_panels(
    rows: pd.DataFrame, styles: Mapping[str, ArmStyle], x: alt.X, title: str, number_format: str
) -> Layouts:
    """Draws a line with its interval for each arm, in a panel for each value of `rows.panel`."""
    names = list(rows["panel"].unique())
    data = with_arm_labels(rows)
    has_few_steps = data["step"].nunique() < 10

    def draw(columns: int, width: int, legend_columns: int) -> alt.FacetChart:
        legend = {"columns": legend_columns, "labelLimit": 200}
        encoding = arm_encoding(styles, rows, "color", "strokeDash", **legend)
        y = alt.Y(
            "mean:Q", title=title, scale=SHARE, axis=alt.Axis(format=number_format, tickCount=4)
        )
        base = alt.Chart().encode(x)
        points = base.mark_circle(size=45, opacity=1 if has_few_steps else 0).encode(
            y, color=encoding["color"]
        )
        parts = [
            band(base, color=encoding["color"]),
            base.mark_line(strokeWidth=2.2).encode(y, **encoding),
            with_band_tips(points, "Arm:N", "step:Q", "layer:O"),
        ]
        layered = alt.LayerChart(data=data, layer=parts, width=width, height=240)
        return layered.facet(facet_by("panel", names, labelPadding=4), columns=columns)

    wide_columns = len(names) if len(names) <= 5 else 4
    return Layouts(draw(wide_columns, min(400, 780 // wide_columns - 15), 6), draw(1, 250, 2))


def layer_chart(spec: StudySpec, means: pd.DataFrame, title: str, log: bool) -> Layouts:
    """Plots a value during training, with a small panel for each layer and over the phases.

    `means` has the columns arm, layer, step and value.
    """
    drawable = means[means["value"] > 0] if log else means
    scale = alt.Scale(type="log" if log else "linear")
    lines = (
        alt.Chart()
        .mark_line(strokeWidth=2)
        .encode(
            _STEPS_AXIS,
            alt.Y("value:Q", title=title, scale=scale, axis=alt.Axis(tickCount=4, format="~g")),
            **arm_encoding(arm_styles(spec.arms), means, "color", "strokeDash"),
        )
    )
    rows = with_arm_labels(drawable).assign(layer=drawable["layer"].map(part_label))
    phases = scored_phases(spec)
    named = len(spec.arms) <= 3 and not phases["arm"].is_unique  # more strips would bury the plots
    behind = backdrop(phases, list(spec.arms), named, width=str(_PANEL_WIDTH))
    panel = alt.LayerChart(data=rows, layer=[lines, behind], width=_PANEL_WIDTH, height=130)
    layers = facet_by("layer", rows["layer"].unique())
    return Layouts(panel.facet(layers, columns=3), panel.facet(layers, columns=1))


def blend_chart(shares: Sequence[float], scores: Sequence[float], other: str) -> alt.LayerChart:
    """Plots the puzzles passed along the line from one model's weights to the `other` model's."""
    axis = alt.Axis(format="%", grid=False, tickCount=5)
    x = alt.X("share:Q", title=f"Share of the way to {other}", axis=axis)
    y = alt.Y(
        "text:Q", title=METRIC_TITLES["text"], scale=SHARE, axis=alt.Axis(format="%", tickCount=4)
    )
    rows = pd.DataFrame({"share": shares, "text": scores})
    line = alt.Chart(rows).mark_line(color=ACCENT, strokeWidth=2.8, point={"color": ACCENT})
    return alt.LayerChart(layer=[line.encode(x, y), markers(shares, "share")], height=260)
