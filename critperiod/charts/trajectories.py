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
    SHARE,
    arm_encoding,
    arm_styles,
    band,
    markers,
    with_arm_labels,
    with_band_tips,
    zero_line,
)
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec

_MAX_PHASE_NAMES = 8  # an arm with more phases gets a strip of shades and a legend instead
_LEAST_NAMED = (
    0.1  # a shade whose phases are all shorter than this share of the steps gets a legend
)
_FONT_SIZE = 13  # of the phases' names
_LETTER_WIDTH = 7  # in that font, rather more than on average
_STRIP = 19  # the height of one arm's strip of phases
_PAGE_HEIGHT = 304  # of the plot itself, where it is a page's main figure
_TWIN = alt.Tooltip("Arm:N", title="twin")
_SHADES = ["#cfc7f7", "#f5e3a3", "#d5d9e0", "#b5e6d3", "#f7c9dd", "#c2e0f5"]


def _extent(phases: pd.DataFrame) -> list[float]:
    """Returns the first and the last step of these phases."""
    return [float(phases["start"].min()), float(phases["end"].max())]


def _step_axis(extent: Sequence[float], field: str = "step") -> alt.X:
    scale = alt.Scale(domain=extent, nice=False)
    return alt.X(f"{field}:Q", scale=scale, axis=alt.Axis(grid=False, tickCount=8, labelFlush=True))


def phase_table(spec: StudySpec) -> pd.DataFrame:
    """Returns a row for each phase of each arm: arm, phase, streams, start and end."""
    rows = [
        (name, span.phase.name, " + ".join(span.phase.streams), span.start, span.end)
        for name, arm in spec.arms.items()
        for span in arm.spans
    ]
    return pd.DataFrame(rows, columns=["arm", "phase", "streams", "start", "end"])


def scored_phases(spec: StudySpec) -> pd.DataFrame:
    """Returns the phases that curves run over, which leaves out those of an earlier task."""
    phases = _drawn_phases(spec)
    return phases[phases["start"] >= spec.task_start]


def _drawn_phases(spec: StudySpec) -> pd.DataFrame:
    """Returns the `phase_table` as it is drawn, with a `long_name` that calls a block a block."""
    phases = phase_table(spec)
    is_idle = [span.phase.rate == 0 for arm in spec.arms.values() for span in arm.spans]
    phases.loc[is_idle, "streams"] = "no learning"  # or it would get the shade of unused batches
    learned = phases.loc[phases["streams"] != "no learning", "phase"]
    phases.loc[phases["phase"].isin(learned) & pd.Series(is_idle), "phase"] = "skipped"
    end = spec.readings.get(roles_of(spec).blocks or "", 0)
    is_block = (phases["end"] <= end) & ~phases["phase"].str.contains("block")
    return phases.assign(long_name=phases["phase"].mask(is_block, phases["phase"] + " block"))


def _phase_width(extent: Sequence[float], width: str = "width") -> alt.ExprRef:
    """Returns an expression for a phase's width in pixels, to which its name is cut."""
    return alt.ExprRef(f"max(1, {width} * (datum.end - datum.start) / {extent[1] - extent[0]} + 4)")


def _phase_name(extent: Sequence[float], width: str = "width") -> alt.ExprRef:
    """Returns an expression for a phase's long name if it has one that fits, or else its name.

    A name that would be cut to a letter or two is left out.
    """
    room = _phase_width(extent, width).expr
    fits = f"{_LETTER_WIDTH} * length(datum.long_name) < {room}"
    name = f"{room} < {_LETTER_WIDTH} * min(4, length(datum.phase)) ? '' : datum.phase"
    return alt.ExprRef(f"datum.long_name && {fits} ? datum.long_name : ({name})")


def _centered_names(names: alt.Chart, extent: Sequence[float]) -> alt.Chart:
    placed = names.transform_calculate(middle="(datum.start + datum.end) / 2")
    return placed.encode(_step_axis(extent, "middle"))


def backdrop(
    phases: pd.DataFrame, arms: Sequence[str], named: bool, width: str = "width"
) -> alt.LayerChart:
    """Shades every other phase and, if `named`, tops the plot with a strip of phases per arm.

    `width` is an expression for the plot's width, which a panel of a facet must be told.
    """
    styles = arm_styles(phases["arm"])
    extent = _extent(phases)
    phases = phases[phases["arm"].isin(arms)]
    ends = sorted({*phases["start"], *phases["end"]})
    stripes = pd.DataFrame(
        list(zip(ends[1::2], ends[2::2], strict=False)), columns=["start", "end"]
    )
    shade = alt.Chart(stripes).mark_rect(color=MUTED, opacity=0.1)
    layers = [shade.encode(_step_axis(extent, "start"), x2="end:Q")]
    if not named:
        return alt.LayerChart(layer=layers)

    if "streams" not in phases:  # a user's curves tell nothing of their data
        phases = phases.assign(streams="")
    font_size = alt.ExprRef(f"{width} < 330 ? 11 : {_FONT_SIZE}")
    is_crowded = phases["arm"].value_counts().max() > _MAX_PHASE_NAMES
    longest = (phases["end"] - phases["start"]).groupby(phases["streams"]).max()
    keyed = is_crowded or longest.min() < _LEAST_NAMED * (extent[1] - extent[0])
    distinct_phases = len(phases.drop(columns="arm").drop_duplicates())
    # Arms that have the same phases share one strip.
    are_alike = len(arms) > 1 and distinct_phases * len(arms) == len(phases)
    for row, arm in enumerate(reversed(arms[:1] if are_alike else arms)):
        arm_phases = phases[phases["arm"] == arm]
        above = _STRIP * row + 6
        y = alt.YValue(-above - _STRIP / 2)
        layers.append(_phase_strip(arm_phases, _shades(phases), extent, above, keyed))
        if not is_crowded:
            names = alt.Chart(arm_phases).mark_text(
                color=DARK,
                fontSize=font_size,
                text=_phase_name(extent, width),
                limit=_phase_width(extent, width),
            )
            layers.append(_centered_names(names, extent).encode(y=y))
        if not are_alike:
            heading = alt.Chart(alt.InlineData([{}])).mark_text(
                color=styles[arm].color, fontSize=font_size, fontWeight="bold", align="right"
            )
            layers.append(heading.encode(x=alt.XValue(-4), y=y, text=alt.TextValue(arm_label(arm))))
    return alt.LayerChart(layer=layers)


def _shades(phases: pd.DataFrame) -> alt.Scale:
    """Returns a scale that gives phases with the same streams one shade."""
    return alt.Scale(domain=phases["streams"].unique().tolist(), range=_SHADES)


def _phase_strip(
    phases: pd.DataFrame, shades: alt.Scale, extent: Sequence[float], above: float, keyed: bool
) -> alt.Chart:
    """Draws one arm's phases `above` the plot by so many pixels. If `keyed`, it has a legend."""
    legend = alt.Legend(
        title=None,
        orient="bottom",
        offset=0,
        columns=LEGEND_COLUMNS,
        symbolType="square",
        symbolStrokeWidth=0.5,
    )
    return (
        alt.Chart(phases)
        .mark_rect(stroke=MUTED, strokeWidth=0.5)
        .encode(
            _step_axis(extent, "start"),
            alt.X2("end:Q"),
            alt.Fill("streams:N", scale=shades, legend=legend if keyed else None),
            y=alt.YValue(-above - _STRIP),
            y2=alt.Y2Value(-above),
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
    axis: str = "Steps",
) -> alt.LayerChart:
    """Plots each arm's mean score during training, with its interval and over its phases.

    `phases` is a `phase_table`. `curves` has the columns arm, step, mean, low and high. `seeds`
    adds a thin line for each seed, and has arm, seed, step and value.
    """
    arms = [arm for arm in phases["arm"].unique() if arm in set(curves["arm"])]
    named = not phases["arm"].is_unique  # a single phase needs no name
    legend = {"orient": "bottom", "offset": 0, "columns": LEGEND_COLUMNS}
    encoding = arm_encoding(arm_styles(phases["arm"]), curves, "color", "strokeDash", **legend)

    def base(table: pd.DataFrame) -> alt.Chart:
        return alt.Chart(with_arm_labels(table)).encode(_step_axis(_extent(phases)).title(axis))

    def y(field: str) -> alt.Y:
        ticks = alt.Axis(format="%", tickCount=5) if scale is SHARE else alt.Axis()
        return alt.Y(f"{field}:Q", title=title, scale=scale or alt.Undefined, axis=ticks)

    mean = base(curves)
    layers: list[alt.Chart | alt.LayerChart] = [
        backdrop(phases, arms, named),
        band(mean, color=encoding["color"]).encode(y("low")),
    ]
    if seeds is not None:
        thin = base(seeds).mark_line(strokeWidth=0.8, opacity=0.45)
        layers.append(
            thin.encode(y("value"), detail="seed:N", tooltip=[_TWIN, "seed:N"], **encoding)
        )
    layers.append(mean.mark_line(strokeWidth=2.8).encode(y("mean"), **encoding))
    targets = mean.mark_circle(size=160, opacity=0)
    layers.append(with_band_tips(targets.encode(y("mean")), _TWIN, "step:Q"))
    # Each arm takes room from the plot, for its phase names and in the legend.
    return alt.LayerChart(layer=layers, height=height + (_STRIP + 10) * max(0, len(arms) - 2))


def for_page(chart: alt.LayerChart, steps: Sequence[int] = ()) -> alt.LayerChart:
    """Lays out a `curves_chart` as a page's main figure, with a marker for each of `steps`.

    A page would otherwise take the room for the axes, phases and legend out of the plot's height.
    """
    lines = [markers(steps, "step")] if steps else []
    sizing = alt.AutoSizeParams(type="fit-x", contains="padding")
    return alt.LayerChart(layer=[*chart.layer, *lines], height=_PAGE_HEIGHT, autosize=sizing)


def gap_chart(
    phases: pd.DataFrame,
    arms: tuple[str, str],
    curve: pd.DataFrame,
    metric_title: str,
    seeds: pd.DataFrame | None = None,
    axis: str = "Steps",
) -> alt.LayerChart:
    """Plots the paired gap between two arms during training.

    `curve` has the columns step, mean, low and high. `seeds` has seed, step and value.
    """
    title = [f"{metric_title},", short_minus(arms)]
    x = _step_axis(_extent(phases)).title(axis)
    base = alt.Chart(curve)
    layers: list[alt.Chart | alt.LayerChart] = [
        backdrop(phases, arms, named=False),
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
    """Draws each arm's phases as a bar. Phases that draw from the same streams share a shade."""
    rows = _drawn_phases(spec)
    extent = [0, spec.steps]
    font_size = alt.ExprRef(f"width < 330 ? 11 : {_FONT_SIZE}")
    arms = alt.Axis(labelFontSize=_FONT_SIZE, labelFontWeight="bold", labelColor=INK)
    base = alt.Chart(with_arm_labels(rows)).encode(alt.Y("Arm:N", sort=None, title=None, axis=arms))
    bars = base.mark_bar(stroke=MUTED, cornerRadius=3).encode(
        _step_axis(extent, "start").title("Steps"),
        alt.X2("end:Q"),
        alt.Color("streams:N", scale=_shades(rows), legend=None),
        tooltip=["phase:N", "streams:N", "start:Q", "end:Q"],
    )
    names = base.mark_text(
        color=DARK, fontSize=font_size, text=_phase_name(extent), limit=_phase_width(extent)
    )
    labels = _centered_names(names, extent)
    return alt.LayerChart(
        layer=[bars, labels], height=alt.Step(30), padding={"left": 5, "right": 10}
    )
