"""Charts that set arms side by side, other than their trajectories."""

from collections.abc import Iterable
from typing import Any

import altair as alt
import pandas as pd

from critperiod.analysis.notation import percent
from critperiod.charts.names import arm_label, short_labels
from critperiod.charts.style import (
    FITTED,
    INK,
    MUTED,
    SHARE,
    Layouts,
    arm_encoding,
    arm_styles,
    band,
    facet_by,
    with_arm_labels,
    with_band_tips,
)
from critperiod.spec.study import StudySpec

_ROW = alt.Chart().encode(alt.Y("label:N", sort=None, axis=None))
_GUTTER = 36  # pixels between panels
_TITLE_LETTER_WIDTH = 7  # pixels, on average


def margin_strips(spec: StudySpec, margins: pd.DataFrame, group: int) -> alt.LayerChart:
    """Draws a dot for every group's margin, and a ring around the chosen `group`.

    `margins` has the columns arm, number and margin.
    """
    encoding = arm_encoding(arm_styles(spec.arms), margins, "color", "shape")
    encoding = {channel: each | {"legend": None} for channel, each in encoding.items()}
    dots = margins[["number", "margin"]].assign(
        Arm=margins["arm"].map(arm_label),
        # Steps of the golden ratio spread the dots evenly, and alike on every rerun.
        spread=(margins["number"] * 0.618 + 0.5) % 1,
    )
    base = alt.Chart(dots).encode(
        alt.X("Arm:N", sort=None, title=None, axis=alt.Axis(labelAngle=0)),
        alt.XOffset("spread:Q", scale=alt.Scale(domain=[-0.15, 1.15])),
        alt.Y("margin:Q", title="Margin of each puzzle"),
        tooltip=["number:Q", alt.Tooltip("margin:Q", format=".2f")],
    )
    ring = base.transform_filter(alt.datum.number == group)
    layers = [
        base.mark_point(filled=True, size=14, opacity=0.55).encode(**encoding),
        ring.mark_point(color=INK, size=200, strokeWidth=2.5, opacity=1),
    ]
    return alt.LayerChart(layer=layers, width=340, height=300)


def setting_chart(
    curves: pd.DataFrame,
    axis: str,
    title: str,
    *,
    arms: Iterable[str] = (),
    seeds: pd.DataFrame | None = None,
    levels: pd.DataFrame | None = None,
    scale: alt.Scale | None = None,
) -> alt.LayerChart:
    """Plots a score over the values of one numeric setting of the design.

    `curves` has the columns at (the setting's value), mean, low and high, and also arm if there is
    a line for each of `arms`. `seeds` adds a dot for each seed, and has at, seed and value.
    `levels` adds a horizontal line for each arm to compare with, and has arm, mean, low and high.
    """
    values = sorted(set(curves["at"]))
    spans_decades = values[0] > 0 and values[-1] >= 30 * values[0]
    spacing = alt.Scale(
        type="log" if spans_decades else "linear", padding=20, nice=False, zero=False
    )
    ticks = alt.Axis(values=values, grid=False, labelExpr="format(datum.value, ',')")
    x = alt.X("at:Q", title=axis, scale=spacing, axis=ticks)
    y = alt.Y("mean:Q", title=title, scale=scale or FITTED)
    encoding: dict[str, Any] = {"color": alt.ColorValue(INK)}
    if "arm" in curves:
        legend = {"columns": alt.ExprRef("max(1, floor(width / 210))"), "labelLimit": 170}
        encoding = arm_encoding(arm_styles(arms), curves, "color", "strokeDash", **legend)
        curves = with_arm_labels(curves)
    base = alt.Chart(curves).encode(x, color=encoding["color"])
    layers = [
        band(base),
        base.mark_line(strokeWidth=2.4).encode(
            y.axis(format="%") if scale is SHARE else y, **encoding
        ),
        with_band_tips(base.mark_circle(size=70, opacity=1).encode(y="mean:Q")),
    ]
    if seeds is not None:
        dots = alt.Chart(seeds).mark_circle(color=MUTED, size=22)
        layers.insert(0, dots.encode(x, y="value:Q", tooltip="seed:N"))
    if levels is not None and len(levels):
        level = alt.Chart(with_arm_labels(levels))
        name = level.mark_text(color=INK, align="left", dx=4, dy=9).encode(x=alt.XValue(0))
        layers += [
            level.mark_rect(color=MUTED, opacity=0.15).encode(y="low:Q", y2="high:Q"),
            level.mark_rule(color=MUTED, strokeDash=[5, 3]).encode(y="mean:Q"),
            name.encode(y="mean:Q", text="Arm:N"),
        ]
    return alt.LayerChart(layer=layers, height=300)


def with_labels_and_colors(rows: pd.DataFrame, arms: Iterable[str]) -> pd.DataFrame:
    """Adds the columns label and color, which bars need. `arms` are all of the study's."""
    colors = {arm: style.color for arm, style in arm_styles(arms).items()}
    return rows.assign(
        label=rows["arm"].map(short_labels(rows["arm"])), color=rows["arm"].map(colors)
    )


def share_bars(rows: pd.DataFrame, title: str, size: int = 13) -> alt.LayerChart:
    """Draws shares as bars with intervals, each under its label.

    `rows` has the columns label, color, mean, low and high. `size` is the labels' font size.
    """
    axis = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], grid=False, labelFlush=True)
    x = alt.X("mean:Q", title=title, scale=SHARE, axis=axis)
    whole = _ROW.mark_bar(height=size * 1.2, color=MUTED, opacity=0.12)
    layers = [
        whole.encode(x=alt.XDatum(0), x2=alt.X2Datum(1)),
        *_labeled_bars(x, size),
        _ROW.mark_rule(color=INK, strokeWidth=2).encode(x="low:Q", x2="high:Q"),
    ]
    with_words = rows.assign(words=rows["label"] + ": " + rows["mean"].map(percent))
    return alt.LayerChart(data=with_words, layer=layers, height=alt.Step(size * 3.3))


def mean_dots(rows: pd.DataFrame, title: str, size: int) -> alt.LayerChart:
    """Draws means as dots with intervals, for a measure whose scale is not known.

    `rows` has the columns that `share_bars` needs, and `written`, which is each mean as text.
    """
    scale = alt.Scale(zero=False, padding=12)
    x = alt.X("mean:Q", title=title, scale=scale, axis=alt.Axis(grid=False, tickCount=4))
    color = alt.Color("color:N", scale=None)
    layers = [
        _ROW.mark_rule(color=MUTED, opacity=0.25),
        _ROW.mark_rule(strokeWidth=3).encode(color, x="low:Q", x2="high:Q"),
        _ROW.mark_circle(size=110, opacity=1).encode(x, color),
        _row_labels(size),
    ]
    with_words = rows.assign(words=rows["label"] + ": " + rows["written"])
    return alt.LayerChart(data=with_words, layer=layers, height=alt.Step(size * 3.3))


def mean_panels(rows: pd.DataFrame, title: str, share: bool) -> Layouts:
    """Draws bars for a share and otherwise dots, with a panel for each value of `rows.panel`."""
    draw = share_bars if share else mean_dots
    names = list(rows["panel"].unique())
    size = 15 if rows["label"].nunique() <= 3 else 12

    def in_columns(columns: int, width: int) -> alt.FacetChart:
        bars = draw(rows, title, size).properties(width=width / columns - _GUTTER)
        # A title that is wider than its panel would push the others off the page.
        is_too_long = max(map(len, names)) * _TITLE_LETTER_WIDTH > width / columns
        lines = "split(datum.value, ', ')" if is_too_long else "datum.value"
        panel = facet_by("panel", names, labelAnchor="start", labelExpr=lines)
        facets = bars.facet(panel, columns=columns, spacing=_GUTTER)
        # A gap after the tail may be a hundredth of that after the blocks.
        return facets if share else facets.resolve_scale(x="independent")

    return Layouts(in_columns(len(names) if len(names) <= 4 else 3, 880), in_columns(1, 350))


def value_bars(
    rows: pd.DataFrame, title: str, written: Iterable[str], size: int = 13
) -> alt.LayerChart:
    """Draws a bar for each row's mean, labeled with its `written` form.

    `rows` has the columns label, color and mean.
    """
    x = alt.X("mean:Q", title=title, axis=alt.Axis(grid=False, tickCount=6))
    with_words = rows.assign(words=rows["label"] + ": " + list(written))
    return alt.LayerChart(
        data=with_words, layer=_labeled_bars(x, size), height=alt.Step(size * 3.3)
    )


def side_by_side(*charts: alt.LayerChart) -> Layouts:
    """Sets charts in a row, or in a column on a narrow page.

    The column is no vconcat, whose parts Streamlit stretches until their axes overflow.
    """

    def in_columns(columns: int, width: int) -> alt.ConcatChart:
        parts = [chart.properties(width=width) for chart in charts]
        return alt.ConcatChart(concat=parts, columns=columns, spacing=_GUTTER)

    return Layouts(in_columns(len(charts), 400), in_columns(1, 310))


def _labeled_bars(x: alt.X, size: int) -> list[alt.Chart]:
    bars = _ROW.mark_bar(height=size * 1.2).encode(x, color=alt.Color("color:N", scale=None))
    return [bars, _row_labels(size)]


def _row_labels(size: int) -> alt.Chart:
    labels = _ROW.mark_text(align="left", dy=-1.3 * size, color=INK, fontSize=size)
    return labels.encode(x=alt.XValue(0), text="words:N")
