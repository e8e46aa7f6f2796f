"""Scores along training, over the phases that produced them."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from critperiod.charts.names import arm_label, short_minus
from critperiod.charts.style import (
    DARK,
    INK,
    LEGEND_COLUMNS,
    MUTED,
    arm_encoding,
    arm_styles,
    band,
    labeled,
    markers,
    with_band_tips,
    zero_line,
)
from critperiod.spec.study import StudySpec

_MOST_NAMES = 8  # of an arm's phases; more get a strip of shades, and a legend
_TYPE = 12  # of the phases' names
_SHADES = ["#cfc7f7", "#f5e3a3", "#d5d9e0", "#b5e6d3", "#f7c9dd", "#c2e0f5"]


def _extent(phases: pd.DataFrame) -> list[float]:
    return [float(phases["start"].min()), float(phases["end"].max())]


def _step_axis(extent: Sequence[float], field: str = "step") -> alt.X:
    scale = alt.Scale(domain=extent, nice=False)
    return alt.X(f"{field}:Q", scale=scale, axis=alt.Axis(grid=False, tickCount=8, labelFlush=True))


def phase_table(spec: StudySpec) -> pd.DataFrame:
    """A row for each phase of each arm."""
    rows = [
        (name, span.phase.name, " + ".join(span.phase.streams), span.start, span.end)
        for name, arm in spec.arms.items()
        for span in arm.spans
    ]
    return pd.DataFrame(rows, columns=["arm", "phase", "streams", "start", "end"])


def scored_phases(spec: StudySpec) -> pd.DataFrame:
    """Those that curves run over: none of an earlier task."""
    phases = phase_table(spec)
    return phases[phases["start"] >= spec.task_start]


def _room(extent: Sequence[float]) -> alt.ExprRef:
    """A phase's width in pixels. A longer name is cut short."""
    return alt.ExprRef(f"max(1, width * (datum.end - datum.start) / {extent[1] - extent[0]} + 4)")


def _centered(names: alt.Chart, extent: Sequence[float]) -> alt.Chart:
    placed = names.transform_calculate(middle="(datum.start + datum.end) / 2")
    return placed.encode(_step_axis(extent, "middle"), text="phase:N")


def _backdrop(phases: pd.DataFrame, arms: Sequence[str], named: bool) -> alt.LayerChart:
    """Shaded stretches between phase ends, with each arm's phase names above the plot."""
    styles, extent = arm_styles(phases["arm"]), _extent(phases)
    phases = phases[phases["arm"].isin(arms)]
    ends = sorted({*phases["start"], *phases["end"]})
    stripes = pd.DataFrame(
        list(zip(ends[1::2], ends[2::2], strict=False)), columns=["start", "end"]
    )
    shade = alt.Chart(stripes).mark_rect(color=MUTED, opacity=0.1)
    layers = [shade.encode(_step_axis(extent, "start"), x2="end:Q")]
    fitting = alt.ExprRef(f"width < 330 ? 11 : {_TYPE}")
    crowded = named and phases["arm"].value_counts().max() > _MOST_NAMES
    alike = arms[1:] and len(phases.drop(columns="arm").drop_duplicates()) * len(arms) == len(
        phases
    )
    for row, arm in enumerate(reversed(arms[:1] if alike else arms) if named else ()):
        names, color = phases[phases["arm"] == arm], INK if alike else styles[arm].color
        above = (_TYPE + 2) * row + 0.7 * _TYPE
        y = alt.value(-above)
        label = alt.Chart(names).mark_text(
            color=color, fontSize=fitting, baseline="bottom", limit=_room(extent)
        )
        owner = alt.Chart(alt.InlineData([{}])).mark_text(
            color=color, fontSize=_TYPE, fontWeight="bold", align="right", baseline="bottom"
        )
        layers += [
            _strip(names, extent, above) if crowded else _centered(label, extent).encode(y=y),
            owner.encode(x=alt.value(-4), y=y, text=alt.value("" if alike else arm_label(arm))),
        ]
    return alt.LayerChart(layer=layers)


def _strip(phases: pd.DataFrame, extent: Sequence[float], above: float) -> alt.Chart:
    key = alt.Legend(
        title=None, orient="bottom", offset=0, columns=LEGEND_COLUMNS, symbolType="square"
    )
    return (
        alt.Chart(phases)
        .mark_rect(stroke=MUTED, strokeWidth=0.5)
        .encode(
            _step_axis(extent, "start"),
            alt.X2("end:Q"),
            alt.Fill("streams:N", scale=alt.Scale(range=_SHADES), legend=key),
            y=alt.value(-above - _TYPE),
            y2=alt.value(-above),
            tooltip=["phase:N", "start:Q", "end:Q"],
        )
    )


def curves_chart(
    phases: pd.DataFrame,
    curves: pd.DataFrame,
    title: str,
    *,
    seeds: pd.DataFrame | None = None,
    scale: alt.Scale | None = None,
    height: int = 330,
    axis: str = "Updates",
) -> alt.LayerChart:
    """`curves` has arm, step, mean, low and high; `seeds` has arm, seed, step and value."""
    arms = [arm for arm in phases["arm"].unique() if arm in set(curves["arm"])]
    named = not phases["arm"].is_unique
    key = {"orient": "bottom", "offset": 0, "columns": LEGEND_COLUMNS}
    look = arm_encoding(arm_styles(phases["arm"]), curves, "color", "strokeDash", **key)

    def base(table: pd.DataFrame) -> alt.Chart:
        return alt.Chart(labeled(table)).encode(_step_axis(_extent(phases)).title(axis))

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=title, scale=scale or alt.Undefined)

    mean = base(curves)
    layers: list[alt.Chart | alt.LayerChart] = [
        _backdrop(phases, arms, named),
        band(mean, color=look["color"]).encode(y("low")),
    ]
    if seeds is not None:
        thin = base(seeds).mark_line(strokeWidth=0.8, opacity=0.45)
        layers.append(thin.encode(y("value"), detail="seed:N", tooltip=["Arm:N", "seed:N"], **look))
    layers.append(mean.mark_line(strokeWidth=2.8).encode(y("mean"), **look))
    targets = mean.mark_circle(size=160, opacity=0)
    layers.append(with_band_tips(targets.encode(y("mean")), "Arm:N", "step:Q"))
    # Each arm takes room from the plot, for its phase names and in the legend.
    return alt.LayerChart(layer=layers, height=height + 2 * _TYPE * max(0, len(arms) - 2))


def with_step_markers(chart: alt.LayerChart, steps: Sequence[int]) -> alt.LayerChart:
    """A trajectory chart that leaves the frames room, and has a marker for each of `steps`."""
    lines = markers(steps, "step").encode(alt.X("step:Q", title=None))  # the slider names the axis
    return alt.LayerChart(layer=[*chart.layer, lines], height=chart.height - 88)


def gap_chart(
    phases: pd.DataFrame,
    arms: tuple[str, str],
    curve: pd.DataFrame,
    metric_title: str,
    seeds: pd.DataFrame | None = None,
    axis: str = "Updates",
) -> alt.LayerChart:
    """The paired gap: `curve` has step, mean, low and high; `seeds` has seed, step and value."""
    title = [f"{metric_title},", short_minus(arms)]
    x, base = _step_axis(_extent(phases)).title(axis), alt.Chart(curve)
    layers: list[alt.Chart | alt.LayerChart] = [
        _backdrop(phases, arms, named=False),
        zero_line(),
        base.mark_area(color=MUTED, opacity=0.3, aria=False).encode(
            x, alt.Y("low:Q", title=title), y2="high:Q"
        ),
    ]
    if seeds is not None:
        thin = alt.Chart(seeds).mark_line(color=MUTED, strokeWidth=0.8, opacity=0.5)
        layers.append(thin.encode(x, alt.Y("value:Q", title=title), detail="seed:N"))
    line = base.mark_line(color=INK, strokeWidth=2.2).encode(x, alt.Y("mean:Q", title=title))
    return alt.LayerChart(layer=[*layers, line], height=240)


def timeline_chart(spec: StudySpec) -> alt.LayerChart:
    """Each arm's phases as a bar. Phases that draw from the same streams share a shade."""
    rows, extent, size = phase_table(spec), [0, spec.steps], 13
    base = alt.Chart(labeled(rows)).encode(alt.Y("Arm:N", sort=None, title=None))
    shades = alt.Scale(range=_SHADES)
    bars = base.mark_bar(stroke=MUTED, cornerRadius=3).encode(
        _step_axis(extent, "start").title("Updates"),
        alt.X2("end:Q"),
        alt.Color("streams:N", sort=None, scale=shades, legend=None),
        tooltip=["phase:N", "streams:N", "start:Q", "end:Q"],
    )
    names = base.mark_text(color=DARK, fontSize=size, limit=_room(extent))
    labels = _centered(names, extent)
    return alt.LayerChart(layer=[bars, labels], height=alt.Step(size * 3.2))
