"""Grids of numbers: what a block contains, what an edit does where, and a sweep's map."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import altair as alt
import pandas as pd

from critperiod.charts.names import METRIC_TITLES, minus
from critperiod.charts.style import (
    ACCENT,
    DARK,
    INK,
    LEGEND_COLUMNS,
    MUTED,
    Layouts,
    arm_styles,
    facet_by,
    with_arm_labels,
    zero_line,
)
from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import Axis
from critperiod.spec.vocabulary import COLORS

PICK = "pick"  # the selection that a click on an effect map makes
_BARE_AXIS: dict[str, Any] = {"ticks": False, "domain": False, "labelOverlap": False}
_TOP_AXIS = alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False)


def _tiles(
    base: alt.Chart, field: str, scale: alt.Scale, text: alt.Text, **tile: Any
) -> list[alt.Chart]:
    """Returns two layers: a shade for each tile, and a number on it."""
    shades = base.mark_rect(stroke=MUTED, strokeWidth=0.5, **tile)
    return [
        shades.encode(alt.Color(f"{field}:Q", scale=scale, legend=None)),
        base.mark_text(color=DARK, fontSize=12).encode(text),
    ]


def color_chart(means: pd.DataFrame) -> Layouts:
    """Draws a color × color table for each arm. `means` has arm, color, other and mean."""
    base = alt.Chart().encode(
        alt.X("other:N", sort=COLORS, title=None, axis=_TOP_AXIS),
        alt.Y("color:N", sort=COLORS, title=None),
    )
    scale = alt.Scale(domain=[0, 1], range=["#ffffff", "#6fcfa6"], interpolate="rgb")
    rows = with_arm_labels(means)
    parts = _tiles(base, "mean", scale, alt.Text("mean:Q", format=".0%"))
    tables = alt.LayerChart(data=rows, layer=parts, width=250, height=140)
    arms = facet_by("Arm", rows["Arm"])
    wide = tables.facet(arms, columns=3).resolve_axis(x="independent")
    narrow = tables.facet(arms, columns=1).resolve_axis(x="independent")
    return Layouts(wide, narrow)


def contents_chart(counts: pd.DataFrame, held_out: Collection[str]) -> alt.LayerChart:
    """Draws how many objects have each color and shape, with a star on the held-out pairings.

    `counts` has the columns color, shape and objects.
    """
    stars = (counts["color"] + " " + counts["shape"]).isin(held_out).map({True: "★ ", False: ""})
    base = alt.Chart(counts.assign(label=stars + counts["objects"].astype(str))).encode(
        alt.X("shape:N", sort=None, title=None, axis=_TOP_AXIS),
        alt.Y("color:N", sort=None, title=None),
    )
    scale = alt.Scale(range=["#ffffff", "#b3a8f2"], domainMin=0, interpolate="rgb")
    layers = _tiles(base, "objects", scale, alt.Text("label:N"))
    return alt.LayerChart(layer=layers, width=320, height=alt.Step(30))


def effect_map(
    entries: pd.DataFrame, layers: Sequence[int], limit: float, title: str
) -> alt.LayerChart:
    """Draws how much an edit changes the score at each layer and part. A click picks one.

    `entries` has the columns layer, part (a label), index, change and chosen, and may say which
    are `exact`. Colors span ± `limit`. In a large map, only the larger changes get a number.
    """
    changes = entries["change"]
    is_large = entries["index"].max() >= 8 or len(layers) > 8
    decimals = 1 if is_large else 2
    labels = changes.map(lambda change: f"{change:+z.{decimals}f}".replace("-", "−"))
    if "exact" in entries:
        labels = labels.where(entries["exact"], "≈" + labels)
    labels = labels.mask(is_large & (changes.abs() < max(0.05, limit / 20)), "")
    slanted = is_large and entries["part"].str.len().max() > 2
    base = alt.Chart(entries.assign(label=labels)).encode(
        alt.X("part:N", sort=None, title=title).axis(
            labelAngle=-45 if slanted else 0, **_BARE_AXIS
        ),
        alt.Y("layer:O", title="Layer").axis(**_BARE_AXIS).scale(domain=list(layers)),
    )
    scale = _diverging_scale(limit, "#ee8a93", "#6fcfa6")
    shades, numbers = _tiles(base, "change", scale, alt.Text("label:N"), cursor="pointer")
    shades = shades.encode(tooltip=["layer:O", "part:N", alt.Tooltip("change:Q", format="+.3f")])
    pick = alt.selection_point(name=PICK, fields=["layer", "index"], toggle=False)
    frame = base.transform_filter("datum.chosen").mark_rect(
        filled=False, stroke=ACCENT, strokeWidth=3, description="On the sliders"
    )
    height = alt.Step(min(26, max(17, 400 // len(layers))) if is_large else 40)
    return alt.LayerChart(layer=[shades.add_params(pick), numbers, frame], height=height)


def share_map(entries: pd.DataFrame, title: str) -> alt.LayerChart:
    """Draws each head's share of an effect. `entries` has the columns layer, head and share."""
    label = (100 * entries["share"]).map("{:.0f}".format).where(entries["share"].abs() >= 0.05, "")
    base = alt.Chart(entries.assign(label=label)).encode(
        alt.X("head:O", title="Head").axis(labelAngle=0, **_BARE_AXIS),
        alt.Y("layer:O", title="Layer").axis(**_BARE_AXIS),
        tooltip=["layer:O", "head:O", alt.Tooltip("share:Q", format=".1%")],
    )
    layers = _tiles(base, "share", _diverging_scale(0.5, "#de6a10", ACCENT), alt.Text("label:N"))
    return alt.LayerChart(layer=layers, title=title, height=270)


def _diverging_scale(limit: float, below: str, above: str) -> alt.Scale:
    colors = [below, "#ffffff", above]
    return alt.Scale(domain=[-limit, 0, limit], range=colors, interpolate="rgb", clamp=True)


def dose_chart(doses: pd.DataFrame) -> alt.LayerChart:
    """Plots the margin over an edit's strength. `doses` has where, strength and margin."""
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
    return alt.LayerChart(layer=[zero_line(), encoded], height=300)


# The marker for each verdict, or for each reason why a sweep's cell has none, by its title.
# The SVG paths draw =, ?, –, ⧗ and ×.
_VERDICT_SHAPES = {
    "Critical period": "diamond",
    "Late lead": "triangle-down",
    "Head start": "triangle-up",
    "Recency": "circle",
    "No gap": "M-.9-.6H.9V-.2H-.9ZM-.9 .2H.9V.6H-.9Z",
    "Inconclusive": "M-.5-1H0A.7 .7 0 0 1 .2 .35V.5H-.2V0H0A.3 .3 0 0 0 0-.6H-.5ZM-.2 .7H.2V1H-.2Z",
    "No verdict": "M-1-.2H1V.2H-1Z",
    "Unfinished": "M-.8-1H.8L-.8 1H.8Z",
    "Failed": "M-1-.7L-.7-1L0-.3L.7-1L1-.7L.3 0L1 .7L.7 1L0 .3L-.7 1L-1 .7L-.3 0Z",
}
_UNMEASURED_COLOR = "#e3e5ea"
_BY = " × "  # between the values of axes that share a side
_ROW_HEIGHT = 72  # pixels


def verdict_map(
    cells: pd.DataFrame, axes: Sequence[Axis], study: StudySpec, chosen: str = ""
) -> alt.LayerChart:
    """Draws a tile for each of a sweep's cells, with its verdict and the first contrast's gap.

    `cells` has the column delta, and as text: cell, verdict, title, gap, share, detail, and axis0,
    axis1 and so on. `chosen` names a cell to frame. More than two axes share the rows and columns.
    """
    # The longer axes run downward, where a narrow screen has room.
    longest_first = sorted(range(len(axes)), key=lambda index: -len(axes[index].values))
    downward = (len(axes) + 1) // 2
    sides = {"row": longest_first[:downward], "column": longest_first[downward:]}
    sides = {side: sorted(indices) for side, indices in sides.items() if indices}
    for side, indices in sides.items():
        cells = cells.assign(**{side: cells[[f"axis{n}" for n in indices]].agg(_BY.join, axis=1)})
    base = alt.Chart(cells)
    for (side, indices), channel in zip(sides.items(), (alt.Y, alt.X), strict=False):
        labels = alt.Axis(
            labelAngle=0,
            ticks=False,
            domain=False,
            labelLimit=110,
            labelFontSize=13 if len(indices) == 1 else 11,
            orient="left" if side == "row" else "top" if len(axes) > 2 else "bottom",
            labelPadding=2 if len(indices) == 1 else 14,
            labelExpr=f"split(datum.label, '{_BY}')",  # a line for each axis
        )
        title = _BY.join(axes[index].title for index in indices)
        domain = [_BY.join(each) for each in product(*(axes[index].labels for index in indices))]
        scale = alt.Scale(domain=domain, paddingInner=0.04)
        title = title[:1].upper() + title[1:]
        base = base.encode(channel(f"{side}:N", title=title, scale=scale, axis=labels))
    if len(axes) < 2:
        base = base.encode(x=alt.X("one:N", axis=None))

    tips = [alt.Tooltip("title:N", title="Cell"), alt.Tooltip("verdict:N", title="Verdict")]
    base = base.encode(tooltip=[*tips, alt.Tooltip("detail:N", title="Gap")])
    pick = alt.selection_point(name=PICK, fields=["cell"], toggle=False)
    tile_style: dict[str, Any] = {
        "cornerRadius": 4,
        "stroke": MUTED,
        "strokeWidth": 0.5,
        "cursor": "pointer",
    }
    measured = base.transform_filter("isValid(datum.delta)")
    text_style: dict[str, Any] = {
        "color": DARK,
        "cursor": "pointer",
        "limit": alt.ExprRef("bandwidth('x') - 2"),
    }
    layers = [
        base.mark_rect(color=_UNMEASURED_COLOR, **tile_style).add_params(pick),
        measured.mark_rect(**tile_style).encode(_gap_color(study)),
        _verdict_marks(base, set(cells["verdict"])),
        base.mark_text(dy=4, fontSize=_font_size(14, 11), fontWeight="bold", **text_style).encode(
            text="gap:N"
        ),
        measured.mark_text(
            dy=21,
            fontSize=_font_size(12, 11),
            text=alt.ExprRef(
                "(bandwidth('x') > 75 ? 'gap in ' : '') + datum.share"
                " + (bandwidth('x') > 110 ? ' seeds' : '')"
            ),
            **text_style,
        ),
        base.transform_filter(alt.datum.cell == chosen).mark_rect(
            filled=False, stroke=INK, strokeWidth=3, cornerRadius=4, description="The chosen cell"
        ),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(_ROW_HEIGHT))


def _font_size(wide: int, narrow: int) -> alt.ExprRef:
    """Returns an expression that picks one of two font sizes by the width of a tile."""
    return alt.ExprRef(f"bandwidth('x') > 50 ? {wide} : {narrow}")


def _gap_color(study: StudySpec) -> alt.Color:
    """Returns the gap's color scale. Each side has a tint of the arm that leads there."""
    arms = study.contrasts[0] if study.contrasts else ()
    styles = arm_styles(study.arms)
    first, second = [_tint(styles[arm].color) for arm in arms] or ["#ffffff"] * 2
    legend = alt.Legend(
        title=f"{METRIC_TITLES[study.share_metric]}, {minus(arms)}",
        orient="bottom",
        values=[-1, 0, 1],
        format="+d",
        labelExpr="datum.value ? datum.label : '0'",
        gradientLength=200,
        gradientThickness=10,
        titleLimit=260,
    )
    return alt.Color(
        "delta:Q", scale=_diverging_scale(1, second, first), legend=legend if arms else None
    )


def _tint(color: str) -> str:
    """Mixes a color such as #1a80c4 with white, so that dark text can be read on it."""
    channels = bytes.fromhex(color.removeprefix("#"))
    return "#" + bytes(round(255 - 0.62 * (255 - channel)) for channel in channels).hex()


def _verdict_marks(base: alt.Chart, present: set[str]) -> alt.Chart:
    shapes = {title: shape for title, shape in _VERDICT_SHAPES.items() if title in present}
    legend = alt.Legend(
        title=None,
        orient="top",
        columns=alt.ExprRef("max(2, floor(width / 110))"),
        symbolFillColor=INK,
        symbolOpacity=1,
        symbolSize=190,
        symbolStrokeWidth=0,
    )
    shape = alt.Shape(
        "verdict:N",
        scale=alt.Scale(domain=list(shapes), range=list(shapes.values())),
        legend=legend,
    )
    # The color is a field: a constant would also paint the legend, on the page's background.
    inked = base.transform_calculate(ink=repr(DARK))
    marks = inked.mark_point(filled=True, opacity=1, size=190, yOffset=-17, cursor="pointer")
    return marks.encode(shape, alt.Fill("ink:N", scale=None))
