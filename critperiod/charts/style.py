"""One look for every chart. An arm always has a color, a line style and a marker of its own."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from critperiod.charts.names import LONG_LABEL, arm_label, short_labels

Chart = alt.Chart | alt.LayerChart | alt.ConcatChart | alt.FacetChart


class Layouts(NamedTuple):
    """One chart laid out twice. A page shows whichever fits, and the wide one is saved."""

    wide: Chart
    narrow: Chart


INK = "currentColor"  # follows the page's theme, and is black in a saved figure
DARK = "#1b1e24"  # on a light fill, in either theme
MUTED = "#848a96"
ACCENT = "#8070e8"
PASS, FAIL = "#15915f", "#d6404d"

SHARE = alt.Scale(domain=[0, 1], clamp=True)
FITTED = alt.Scale(zero=False)  # for a measure whose scale is not known
LEGEND_COLUMNS = alt.ExprRef("max(2, floor(width / 125))")  # a legend does not wrap by itself


class ArmStyle(NamedTuple):
    """How an arm is drawn: its color, its line's dash pattern and its marker's shape."""

    color: str
    dash: tuple[int, ...]
    marker: str


_OTHER_STYLES = (
    ArmStyle("#12a07a", (2, 3), "triangle-up"),
    ArmStyle("#cc5fa0", (10, 3, 2, 3), "diamond"),
    ArmStyle("#b3930b", (14, 4), "cross"),
    ArmStyle("#8570e0", (4, 2), "triangle-down"),
    ArmStyle("#848a96", (1, 0), "triangle-right"),
    ArmStyle("#d1453b", (8, 3, 2, 3, 2, 3), "triangle-left"),
    ArmStyle("#2aa3bd", (20, 3), "wedge"),
)
_FIXED_STYLES = {
    "early": ArmStyle("#1a80c4", (1, 0), "circle"),
    "late": ArmStyle("#de6a10", (7, 4), "square"),
    "plain": _OTHER_STYLES[0],
    "catt": _OTHER_STYLES[2],
}


def arm_styles(arms: Iterable[str]) -> dict[str, ArmStyle]:
    """Returns each arm's style.

    Pass all of a study's arms, so that an arm looks the same whichever others are drawn.
    """
    arms = list(dict.fromkeys(arms))
    fixed = {arm: _FIXED_STYLES[arm] for arm in arms if arm in _FIXED_STYLES}
    free = [style for style in _OTHER_STYLES if style not in fixed.values()]
    others = dict(zip((arm for arm in arms if arm not in fixed), cycle(free), strict=False))
    return {arm: fixed.get(arm) or others[arm] for arm in arms}


def arm_encoding(
    styles: Mapping[str, ArmStyle], rows: pd.DataFrame, *channels: str, **legend: object
) -> dict[str, Any]:
    """Returns encodings that tell the arms in `rows` apart, with one legend for them all.

    `channels` are any of color, strokeDash and shape. The chart's data needs the column that
    `with_arm_labels` adds.
    """
    styles = {arm: style for arm, style in styles.items() if arm in set(rows["arm"])}
    ranges: dict[str, list[Any]] = {
        "color": [style.color for style in styles.values()],
        "strokeDash": [list(style.dash) for style in styles.values()],
        "shape": [style.marker for style in styles.values()],
    }
    default_legend: dict[str, object] = {
        "title": None,
        "orient": "top",
        "symbolOpacity": 1,
        "columns": 5,
    }
    if "shape" not in channels:
        default_legend |= {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 3}
    domain = [arm_label(arm) for arm in styles]
    # Long labels might look alike if the legend cut off their ends, so they are shortened here.
    if max(map(len, domain), default=0) > LONG_LABEL:
        short = json.dumps([*short_labels(styles).values()], ensure_ascii=False)
        short_label = f"{short}[indexof({json.dumps(domain, ensure_ascii=False)}, datum.value)]"
        legend |= {"labelExpr": short_label, "labelLimit": 0, "columns": 1}
    return {
        channel: {
            "field": "Arm",
            "type": "nominal",
            "scale": {"domain": domain, "range": ranges[channel]},
            "legend": default_legend | legend,
        }
        for channel in channels
    }


def with_arm_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the column `Arm`, with the label that a reader sees for each row's `arm`."""
    return rows.assign(Arm=rows["arm"].map(arm_label))


def band(base: alt.Chart, **encoding: Any) -> alt.Chart:
    """Draws the interval around a line, from the columns low and high."""
    return base.mark_area(opacity=0.18, aria=False).encode(y="low:Q", y2="high:Q", **encoding)


def with_band_tips(points: alt.Chart, *fields: str | alt.Tooltip) -> alt.Chart:
    """Adds a tooltip with `fields`, the mean and its interval. A screen reader reads it too."""
    ends = "format(datum.low, '.3f') + ' to ' + format(datum.high, '.3f')"
    with_interval = points.transform_calculate(
        interval=f"isValid(datum.low) ? {ends} : 'too few seeds'"
    )
    return with_interval.encode(
        tooltip=[*fields, alt.Tooltip("mean:Q", format=".3f"), "interval:N"]
    )


def facet_by(field: str, names: Iterable[object], **header: Any) -> alt.Facet:
    """Returns a facet with a panel for each value of `field`, in the order of `names`."""
    heading = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=INK, **header)
    return alt.Facet(
        f"{field}:N", title=None, sort=list(dict.fromkeys(map(str, names))), header=heading
    )


def zero_line() -> alt.Chart:
    return alt.Chart(alt.InlineData([{}])).mark_rule(color=MUTED).encode(y=alt.YDatum(0))


def marker_name(place: float) -> str:
    """Returns the name by which a style sheet finds the marker at this place."""
    return f"Marker at {place:g}"


def markers(places: Sequence[float], field: str) -> alt.Chart:
    """Draws an invisible line at each place. A style sheet shows one, found by its name."""
    rows = pd.DataFrame({field: places, "name": map(marker_name, places)})
    lines = alt.Chart(rows).mark_rule(color=INK, strokeWidth=2, opacity=0)
    return lines.encode(x=f"{field}:Q", description="name:N")


def where(column: str, value: object) -> list[dict[str, object]]:
    """Returns a channel's `condition`, which gives this value to the rows whose column is true.

    Charts name a channel's class, such as `alt.XValue`, and do not use `alt.when` or `alt.value`.
    For each of those Altair searches its whole schema, which takes 4 ms.
    """
    return [{"test": f"datum.{column}", "value": value}]
